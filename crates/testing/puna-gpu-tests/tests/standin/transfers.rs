//! The calls behind fills with long values, large downloads and peer access.

use std::collections::BTreeMap;

use puna::{ErrorKind, HostBuffer};
use puna_standin::Fault;

use super::*;

/// A download of more than this goes in pieces.
const PIECE: usize = 2 << 20;

fn count(calls: &BTreeMap<&str, u64>, word: &str) -> u64 {
    calls.iter().filter(|(name, _)| name.contains(word)).map(|(_, times)| times).sum()
}

/// The launches, fills and copies that it takes to set `len` elements, between two that stay as they were.
fn calls_to_fill<const N: usize>(
    platform: Platform,
    len: usize,
    value: [u64; N],
) -> Result<[u64; 3]> {
    let queue = platform.device(0).queue()?;
    let mut all = queue.upload(&vec![[9; N]; len + 2])?;
    queue.wait()?;
    let calls = platform.driver.calls_during(|| {
        queue.fill(all.slice_mut(1..len + 1).unwrap(), value).and_then(|()| queue.wait()).unwrap();
    });
    assert_eq!(queue.download(&all)?, [vec![[9; N]], vec![value; len], vec![[9; N]]].concat());
    Ok(["LaunchKernel", "Memset", "Memcpy"].map(|word| count(&calls, word)))
}

#[test]
fn a_fill_with_8_or_16_bytes_is_one_kernel() {
    for_each_vendor(|platform| {
        assert_eq!(calls_to_fill(platform, 1, [3])?, [0, 2, 0]);
        assert_eq!(calls_to_fill(platform, 1000, [0])?, [0, 1, 0]);
        assert_eq!(count(&platform.driver.calls(), "CompileProgram"), 0);
        assert_eq!(calls_to_fill(platform, 1001, [1.5_f64.to_bits()])?, [1, 0, 0]);
        assert_eq!(calls_to_fill(platform, 1001, [u64::MAX - 1, 5])?, [1, 0, 0]);
        // More words than the grid has threads.
        assert_eq!(calls_to_fill(platform, (1 << 21) + 3, [7, 8])?, [1, 0, 0]);
        assert_eq!(count(&platform.driver.calls(), "CompileProgram"), 1);
        Ok(())
    });
}

#[test]
fn such_a_fill_needs_no_compiler() {
    for_each_vendor(|platform| {
        let compile = platform.name("nvrtcCreateProgram", "hiprtcCreateProgram");
        platform.driver.inject_into(compile, 0, Fault::Status(11));
        for _ in 0..2 {
            assert_eq!(calls_to_fill(platform, 1024, [3])?, [0, 2, 10]);
        }
        Ok(())
    });
}

fn ramp(bytes: usize) -> Vec<u8> {
    let mut all = Vec::from_iter(0..251).repeat(bytes.div_ceil(251));
    all.truncate(bytes);
    all
}

#[test]
fn a_large_download_goes_through_two_pinned_buffers() {
    for_each_vendor(|platform| {
        let (queue, data) = (platform.device(0).queue()?, ramp(3 * PIECE + 5));
        let bytes = queue.upload_vec(data.clone())?;
        queue.wait()?;
        for (len, copies, pinnings) in [(PIECE, 1, 0), (data.len(), 4, 1), (PIECE + 1, 2, 0)] {
            let calls = platform.driver.calls_during(|| {
                assert!(queue.download(bytes.slice(..len).unwrap()).unwrap() == data[..len]);
            });
            let pin = platform.name("cuMemHostAlloc", "hipHostMalloc");
            assert_eq!([count(&calls, "Memcpy"), count(&calls, pin)], [copies, pinnings]);
        }
        assert!(pollster::block_on(queue.download_async(&bytes))? == data);
        Ok(())
    });
}

#[test]
fn a_large_box_is_downloaded_without_touching_what_lies_between_its_rows() {
    for_each_vendor(|platform| {
        let queue = platform.device(0).queue()?;
        // Rows that share a piece, and rows that take several.
        for [planes, rows, width] in [[2, 700, 4000], [1, 2, PIECE + 9]] {
            let (extents, inner) =
                ([planes, rows + 1, width + 2], [0..planes, 1..rows + 1, 1..width + 1]);
            let data = ramp(extents.iter().product());
            let whole = queue.upload(&data)?.into_shape(extents)?;
            let mut host = HostBuffer::<u8, 3>::heap(extents)?;
            queue.copy(whole.slice(inner.clone())?, host.slice_mut(inner)?)?;
            let lines = host.read()?.chunks(width + 2).zip(data.chunks(width + 2));
            for (number, (found, source)) in lines.enumerate() {
                let is_margin = number % (rows + 1) == 0;
                let inside = if is_margin { &vec![0; width] } else { &source[1..=width] };
                assert!(found == [&[0], inside, &[0]].concat(), "line {number} of {extents:?}");
            }
        }
        Ok(())
    });
}

#[test]
fn a_download_survives_a_lack_of_pinned_memory_and_reports_any_other_failure() {
    for_each_vendor(|platform| {
        let (device, data) = (platform.device(0), ramp(2 * PIECE + 1));
        let bytes = device.queue()?.upload_vec(data.clone())?;
        device.wait()?;
        platform.driver.inject_into(
            platform.name("cuMemHostAlloc", "hipHostMalloc"),
            0,
            Fault::Status(2),
        );
        assert!(device.queue()?.download(&bytes)? == data);
        assert_eq!(platform.driver.end_injection().len(), 1);

        platform.driver.inject_into(
            platform.name("cuMemcpyAsync", "hipMemcpyAsync"),
            1,
            Fault::Status(999),
        );
        assert_eq!(device.queue()?.download(&bytes).unwrap_err().kind(), ErrorKind::Driver);
        assert!(device.queue()?.download(&bytes)? == data);
        assert_eq!(platform.driver.live().host_allocations, 1);
        Ok(())
    });
}

#[test]
fn peer_access_is_enabled_both_ways_and_only_on_request() {
    for_each_vendor(|platform| {
        let (first, second) = (platform.device(0), platform.device(1));
        platform.driver.link_devices(false);
        assert!(!first.enable_peer_access(&second)?);
        platform.driver.link_devices(true);
        let queue = first.queue()?;
        queue.copy(&queue.upload(&[1, 2, 3])?, &mut second.alloc(3)?)?;
        assert_eq!(platform.driver.peer_access(), ([false; 2], 0));

        assert!(first.enable_peer_access(&second)? && first.enable_peer_access(&second)?);
        let pools = if second.properties().supports_pools { 2 } else { 0 };
        assert_eq!(platform.driver.peer_access(), ([true; 2], pools));
        assert_eq!(puna_standin::entry::hip::hipGetLastError(), 0);
        assert!(!first.enable_peer_access(&puna::find_device("host")?)?);
        Ok(())
    });
}
