//! `nalgebra`'s matrices and vectors.

use nalgebra::{
    Cholesky, Matrix2, Matrix2x3, Matrix2x5, Matrix3, Matrix3x2, Matrix5, RowVector3, SMatrix,
    SVector, Vector2, Vector3, Vector4, Vector5,
};
use puna::Result;
use puna::prelude::*;

use crate::compare::{Results, both, failure, samples};

crate::tests![
    vectors_have_the_same_bits,
    elements_are_where_nalgebra_puts_them,
    matrices_of_one_row,
    matrices_of_two_rows,
    matrices_of_three_rows,
    matrices_of_four_rows,
    matrices_of_five_rows,
    matrices_of_ten_rows,
    a_kalman_filter_has_the_same_bits,
    a_bad_index_into_a_matrix_fails_at_its_line,
];

const AXIS: Vector3<f32> = Vector3::new(0.0, 0.6, 0.8);

#[expect(clippy::op_ref, reason = "operands can be references")]
fn vectors_have_the_same_bits(queue: &Queue) -> Result<()> {
    both!(queue, samples::<f32, _>(200), |[a, b]: [Vector3<f32>; 2]| -> [Vector3<f32>; 16] {
        let mut c = a;
        c += b;
        c -= &AXIS;
        c *= b.y;
        c /= 3.0;
        c.z += c[0];
        c[1] = -c.x;
        let long = Vector4::new(a.x, a.y, b.z, c.z);
        let array: [f32; 3] = c.into();
        [
            a.cross(&b),
            a.transpose().cross(&AXIS.transpose()).transpose(),
            &a - &b + -c,
            2.0 * a / b.x,
            Vector3::new(a.dot(&b), a.norm(), a.metric_distance(&b)),
            Vector3::new(long.dot(&long), long.w, a.transpose().dot(&b.transpose())),
            Vector3::new(a.sum(), a.magnitude_squared(), a.fixed_rows::<2>(1).magnitude()),
            a.normalize(),
            a.try_normalize(1.0).unwrap_or(Vector3::z()),
            a.lerp(&b, b.x),
            a.component_mul(&b).component_div(&c),
            a.abs().add_scalar(0.1).scale(0.3).unscale(0.7),
            Vector3::from(array) + Vector3::x() - Vector3::y(),
            a.map(|x| x * x).cast::<f64>().cast::<f32>(),
            Vector3::repeat(f32::from(u8::from(a == b))),
            a * b.transpose() * c,
        ]
    })
    .assert_same::<f32>();
    Ok(())
}

fn elements_are_where_nalgebra_puts_them(queue: &Queue) -> Result<()> {
    let inputs = Vec::from_iter(
        (0..6).map(|seed| Matrix2x3::from_fn(|r, c| seed + 10 * r as i32 + 100 * c as i32)),
    );
    both!(queue, inputs, |a: Matrix2x3<i32>| -> [Matrix2x3<i32>; 11] {
        let (position, mut b) = (a.m11 as usize, Matrix2x3::zeros());
        b[(position % 2, position / 2)] = a[position];
        b[5 - position] += a[(1, position % 3)];
        b.m23 -= a.m12 + a.row(1).into_owned().z;
        let (mut c, mut d) = (a, a.clone_owned());
        c.set_row(position % 2, &RowVector3::new(7, 8, 9));
        c.set_column(position % 3, &a.column(0).into_owned());
        c.swap_rows(0, position % 2);
        d.fill(3);
        d *= Matrix3::from_diagonal(&Vector3::new(
            a.nrows() as i32,
            a.shape().1 as i32,
            a.len() as i32,
        ));
        let corner = a.fixed_view::<2, 2>(0, position % 2).into_owned();
        [
            b,
            c,
            d,
            Matrix2x3::new(1, 2, 3, 4, 5, 6) + Matrix2x3::identity(),
            Matrix2x3::from_row_slice(&[1, 2, 3, 4, 5, 6])
                - Matrix2x3::from_column_slice(&[1, 2, 3, 4, 5, 6]) * 10,
            Matrix2x3::from_fn(|row, column| a[(1 - row, column)]),
            Matrix2x3::from([[1, 2], [3, 4], [5, 6]]),
            Matrix2x3::from_columns(&[
                corner.diagonal(),
                Vector2::from_element(corner.trace()),
                a.fixed_columns::<1>(2).into_owned(),
            ]),
            Matrix2x3::from_rows(&[a.row(1).into_owned(), a.row(0) / 7]),
            corner.tr_mul(&a) + Matrix2::from_diagonal_element(2) * a,
            Matrix3x2::new(1, 2, 3, 4, 5, 6).transpose(),
        ]
    })
    .assert_agree(|expected: i32, found| expected == found);
    Ok(())
}

macro_rules! squares {
    ($($test:ident: $T:ident, $N:literal;)*) => {$(
        fn $test(queue: &Queue) -> Result<()> {
            type Square = SMatrix<$T, $N, $N>;
            let results = both!(queue, samples::<$T, _>(120), |[a, b]: [Square; 2]| -> [Square; 8] {
                let missing = Square::repeat(77.0);
                let mut factored = [missing; 3];
                if let Some(factor) = Cholesky::new(a * a.transpose()) {
                    factored = [factor.l() * factor.determinant(), factor.solve(&b), factor.inverse()];
                }
                let figures = [a.determinant(), a.dot(&b), a.norm(), a.column(0).dot(&b.column(0))];
                [
                    a.try_inverse().unwrap_or(missing), factored[0], factored[1], factored[2],
                    a.cholesky().map_or(missing, |factor| factor.unpack()), a.tr_mul(&b),
                    Square::from_fn(|row, _| figures[row % 4]),
                    Square::from_fn(|row, _| figures[3 - row % 4] + figures[1 + row % 2]),
                ]
            });
            results.assert_same::<$T>();
            let count = |position: usize| results.found.iter().filter(|all| all[position][0] == 77.0).count();
            assert!($N > 5 || count(0) > 0 && count(1) > 0, "no matrix was singular");
            assert!(count(0) < 60 && count(1) < 60, "most matrices were singular");
            Ok(())
        }
    )*};
}
squares! {
    matrices_of_one_row: f32, 1;
    matrices_of_two_rows: f64, 2;
    matrices_of_three_rows: f32, 3;
    matrices_of_four_rows: f64, 4;
    matrices_of_five_rows: f32, 5;
    matrices_of_ten_rows: f64, 10;
}

#[derive(Clone, Copy, Debug, puna::Element)]
#[repr(C)]
struct Track {
    state: Vector5<f64>,
    covariance: Matrix5<f64>,
    chi_squared: f64,
    log_volume: f64,
}

/// Declares a function for kernels, and the same in `mod plain` without the attribute.
macro_rules! marked_and_plain {
    ($function:item) => {
        #[puna::func]
        $function

        mod plain {
            use super::*;
            $function
        }
    };
}

marked_and_plain! {
    pub fn update(track: &mut Track, step: &Matrix5<f64>, hit: Vector2<f64>) {
        let projection = Matrix2x5::new(1.0, 0.0, 0.1, 0.0, 0.0, 0.0, 1.0, 0.0, 0.1, 0.0);
        let state = step * track.state;
        let covariance = step * track.covariance * step.transpose() + Matrix5::identity() * 1e-3;
        let residual = hit - projection * state;
        let spread = projection * covariance * projection.transpose() + Matrix2::identity() * 0.04;
        let Some(factor) = spread.cholesky() else { panic!("{spread} is not positive") };
        let gain = factor.solve(&(projection * covariance)).transpose();
        let weight = covariance.try_inverse().expect("a covariance has an inverse")
            + projection.transpose() * projection / 0.04;
        track.state = state + gain * residual;
        track.covariance = weight.try_inverse().unwrap();
        track.chi_squared += residual.dot(&factor.solve(&residual));
        track.log_volume += factor.ln_determinant();
    }
}

#[puna::kernel]
fn fit(i: Item, step: Matrix5<f64>, hits: Table<Vector2<f64>, 2>, mut tracks: Out<Track>) {
    let mut track = tracks[i];
    for layer in 0..hits.extents()[0] {
        update(&mut track, &step, hits[[layer, i.index()]]);
    }
    tracks[i] = track;
}

fn a_kalman_filter_has_the_same_bits(queue: &Queue) -> Result<()> {
    const TRACKS: usize = 40;
    let step =
        Matrix5::from_fn(
            |row, column| if column >= row { 0.3f64.powi((column - row) as i32) } else { 0.0 },
        );
    let hits: Vec<Vector2<f64>> = samples::<f64, _>(6 * TRACKS);
    let seed =
        |state| Track { state, covariance: Matrix5::identity(), chi_squared: 0.0, log_volume: 0.0 };
    let inputs = Vec::from_iter(samples::<f64, _>(TRACKS).into_iter().map(seed));
    let (table, mut tracks) =
        (queue.upload(&hits)?.into_shape([6, TRACKS])?, queue.upload(&inputs)?);
    queue.launch(TRACKS, fit(step, &table, &mut tracks))?;

    let (mut expected, found) = (inputs.clone(), queue.download(&tracks)?);
    for (number, &hit) in hits.iter().enumerate() {
        plain::update(&mut expected[number % TRACKS], &step, hit);
    }
    // A logarithm's last bits are the device's own.
    for (expected, found) in expected.iter_mut().zip(&found) {
        assert!((expected.log_volume - found.log_volume).abs() < 1e-12, "{found:?}");
        expected.log_volume = found.log_volume;
    }
    Results { inputs, expected, found }.assert_same::<f64>();
    Ok(())
}

const FIRST_LINE: u32 = line!() + 5;
#[puna::kernel]
fn stray(i: Item, way: u32, far: usize, matrix: Matrix2x3<f32>, mut out: Out<f32>) {
    let mut vector = SVector::<f32, 4>::zeros();
    match way {
        0 => out[i] = matrix[(far, 0)],
        1 => out[i] = matrix[far],
        2 => vector[far] = 1.0,
        _ => out[i] = matrix.column(far).sum() + vector.x,
    }
}

fn a_bad_index_into_a_matrix_fails_at_its_line(queue: &Queue) -> Result<()> {
    for (way, length) in (0..).zip([2, 6, 4, 3]) {
        let queue = queue.device().queue()?;
        queue.launch(1, stray(way, 6, Matrix2x3::zeros(), &mut queue.alloc(1)?))?;
        let (error, line) = (failure(&queue), format!("matrices.rs:{}:", FIRST_LINE + way));
        let words = format!("index 6 is out of bounds for length {length}");
        assert!(error.contains(&line) && error.contains(&words), "{error}");
    }
    Ok(())
}
