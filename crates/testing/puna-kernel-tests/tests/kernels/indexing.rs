//! Every type that kernels can index, with every index that it takes. The `Index` implementations are hidden
//! from the docs, so no comparison of the public API would notice that one had gone.

use puna::prelude::*;

use crate::TestResult;

#[puna::func]
fn through_slices(numbers: &mut [u32], at: usize) -> u32 {
    numbers[at] += 1;
    numbers[at]
}

#[puna::kernel]
fn line(mut frame: Frame1<2>, input: In<u32>, table: Table<u32>, mut out: Out<[u32; 9]>) {
    let (mut own, mut shared) = (frame.per_item(0u32), frame.shared::<u32>());
    let mut array = frame.shared_array::<u32, 3>();
    frame.fill_with(&mut array, |slot| 30 + slot as u32);
    frame.for_each(|i| {
        own[i] = input[i] + 10;
        shared[i] += input[i] + 20;
    });
    frame.for_each(|i| {
        let (other, mut local) = (1 - i.index(), [40u32, 41]);
        local[other] += 2;
        out[i] = [
            own[i],
            shared[i],
            shared[other],
            shared[[other]],
            array[2],
            table[other],
            table[[0]],
            0,
            0,
        ];
        out[i][7] = local[other] + out[i][0];
        out[i][8] = through_slices(&mut local, other);
    });
}

#[puna::kernel]
fn plane(
    mut frame: Frame2<1, 2>,
    input: In<u32, 2>,
    table: Table<u32, 2>,
    mut out: Out<[u32; 4], 2>,
) {
    let (own, mut shared) = (frame.map(|i| input[i] + 10), frame.shared::<u32>());
    frame.for_each(|i| shared[i] = input[i] + 20);
    frame.for_each(|i| {
        let tile = table.tile::<1, 1>([0, 1]);
        out[i] = [own[i], shared[[0, 1]], table[[0, 0]], tile[[0, 0]]];
    });
}

#[puna::kernel]
fn space(
    mut frame: Frame3<1, 1, 2>,
    input: In<u32, 3>,
    table: Table<u32, 3>,
    mut out: Out<[u32; 3], 3>,
) {
    let (own, mut shared) = (frame.map(|i| input[i] + 10), frame.shared::<u32>());
    frame.for_each(|i| shared[i] = input[i] + 20);
    frame.for_each(|i| out[i] = [own[i], shared[[0, 0, 1]], table[[0, 0, 0]]]);
}

pub fn run(device: Device) -> TestResult {
    let queue = device.queue()?;
    let (input, mut out) = (queue.upload(&[1, 2])?, queue.alloc(2)?);
    queue.launch(2, line(&input, &input, &mut out))?;
    let expected = [[11, 21, 22, 22, 32, 2, 1, 54, 44], [12, 22, 21, 21, 32, 1, 1, 54, 43]];
    assert_eq!(queue.download(&out)?, expected);

    let (input, mut out) = (input.into_shape([1, 2])?, queue.alloc([1, 2])?);
    queue.launch([1, 2], plane(&input, &input, &mut out))?;
    assert_eq!(queue.download(&out)?, [[11, 22, 1, 2], [12, 22, 1, 2]]);

    let (input, mut out) = (input.into_shape([1, 1, 2])?, queue.alloc([1, 1, 2])?);
    queue.launch([1, 1, 2], space(&input, &input, &mut out))?;
    assert_eq!(queue.download(&out)?, [[11, 22, 1], [12, 22, 1]]);
    Ok(())
}
