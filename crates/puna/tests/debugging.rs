//! The aids to debugging that are the same for every device, or need a process of their own.

use std::process::Command;

use puna::prelude::*;

#[puna::kernel]
fn name_in_symbols(_i: Item) {}

/// `perf` reads the symbols, and so does a backtrace of a build without debug information.
#[test]
#[cfg(target_os = "linux")]
fn the_symbol_of_a_loop_has_its_kernels_name() -> anyhow::Result<()> {
    puna::find_device("host")?.queue()?.launch(1, name_in_symbols())?;
    let program = std::fs::read(std::env::current_exe()?)?;
    // A symbol gives each name after its length. Put together here, the text is nowhere else in the program.
    let path =
        ["name_in_symbols", "__loops", "portable"].map(|name| format!("{}{name}", name.len()));
    assert!(String::from_utf8_lossy(&program).contains(&path.concat()));
    Ok(())
}

#[puna::kernel]
fn greet(i: Item, mut out: Out<u32>) {
    println!("hello from {}", i.index());
    out[i] = dbg!(7);
}

#[test]
#[ignore = "the next test runs it in a process of its own"]
fn greet_twice() -> puna::Result<()> {
    let queue = puna::find_device("host")?.queue()?;
    let mut out = queue.alloc(1)?;
    (0..2).try_for_each(|_| queue.launch(1, greet(&mut out)))?;
    queue.wait()?;
    assert!(puna::Profile::of_process().is_none_or(|profile| profile.rows()[0].count == 2));
    Ok(())
}

#[test]
fn prints_and_the_profile_reach_the_standard_streams() -> anyhow::Result<()> {
    let run = |setting: &str| -> anyhow::Result<[String; 2]> {
        let mut child = Command::new(std::env::current_exe()?);
        let output =
            child.args(["--ignored", "greet_twice"]).env("PUNA_PROFILE", setting).output()?;
        Ok([String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?])
    };
    let [out, errors] = run("1")?;
    assert!(out.contains("hello from 0\nhello from 0\n") && out.contains("1 passed"), "{out}");
    assert_eq!(errors.matches("] 7 = 7\n").count(), 2, "{errors}");
    let row = Vec::from_iter(errors.lines().last().unwrap_or_default().split_whitespace());
    assert_eq!([row[0], row[1], row[4], row[5]], ["greet", "2", "100.0%", "host:0"], "{errors}");

    assert!(!run("0")?[1].contains("share"));
    assert!(run("yes")?.concat().contains("must be 0 or 1"));
    Ok(())
}

#[puna::func]
fn corner_and_size(table: Table<u32, 3>, [z, y, x]: [usize; 3]) -> (u32, usize) {
    (table[[z, y, x]], table.len())
}

#[puna::func]
fn last(table: Table<u32>) -> u32 {
    table[table.len() - 1]
}

#[test]
fn a_helper_reads_a_slice_as_a_table() -> puna::Result<()> {
    let numbers = Vec::from_iter(0..24);
    let table = Table::from_slice(&numbers, [2, 3, 4])?;
    assert_eq!(corner_and_size(table, [1, 1, 2]), (18, 24));
    assert_eq!(
        [last((&numbers).into()), last(numbers[..5].into()), last((&[9]).into())],
        [23, 4, 9]
    );

    let panic = std::panic::catch_unwind(|| corner_and_size(table, [0, 3, 0])).unwrap_err();
    assert!(panic.downcast_ref::<String>().unwrap().ends_with("3 is out of bounds for length 3"));
    for extents in [[5, 5], [0, 24], [usize::MAX / 2 + 13, 2]] {
        let error = Table::from_slice(&numbers, extents).unwrap_err();
        assert!(error.message().contains("cannot hold 24 elements"), "{error}");
    }
    Ok(())
}
