use super::ArgumentKind;
use crate::testing::*;

fn layout(kernel: &Kernel, passes_offsets: bool) -> Layout {
    Layout::new(kernel, &Summary::of(kernel), passes_offsets)
}

#[test]
fn each_port_takes_only_the_numbers_that_the_launch_does_not_imply() {
    let mut kernel = item_kernel_with(PortKind::Window { radius: 1 }, Scalar::F32, |_| {});
    kernel.ports[OUT].rank = 2;
    let numbers = "extent0 is_packed p2_stride0 p3_extent0 p4_extent0 p4_setting0 p4_setting1";
    assert_eq!(layout(&kernel, false).numbers.join(" "), numbers);
}

#[test]
fn every_pointer_into_an_opaque_allocation_has_an_offset() {
    let layout = layout(&item_kernel_with(PortKind::Append, Scalar::F32, |_| {}), true);
    let views: Vec<_> = layout.ports.iter().flat_map(|port| &port.views).collect();
    assert_eq!(views.len(), 5);
    for view in views {
        let ArgumentKind::Pointer { offset, .. } = layout.arguments[view.pointer] else {
            panic!("{view:?}")
        };
        assert!(offset.is_some() && offset == view.offset);
    }
}

#[test]
fn a_value_with_no_size_is_no_argument() {
    let mut kernel = item_kernel(|_| {});
    kernel.ports[VALUE].element = array(0);
    assert_eq!(layout(&kernel, false).ports[VALUE].value, None);
}

#[test]
fn constants_that_are_large_many_or_not_finite_get_buffers() {
    let floats = |count: usize, value: f32| {
        (Type::Array(Type::from(Scalar::F32).into(), count), value.to_ne_bytes().repeat(count))
    };
    let in_buffers = |constants: Vec<(Type, Vec<u8>)>| {
        let kernel = Kernel { constants: constants.into_iter().collect(), ..item_kernel(|_| {}) };
        layout(&kernel, false).constants.iter().flatten().count()
    };
    assert_eq!(in_buffers(vec![floats(1024, 1.0)]), 0);
    assert_eq!(in_buffers(vec![floats(1025, 1.0)]), 1);
    assert_eq!(in_buffers(vec![floats(20, f32::INFINITY), floats(20, f32::NAN)]), 2);
    assert_eq!(in_buffers(vec![floats(1024, 1.0); 10]), 2);
}

#[test]
fn the_stream_adds_its_arguments_last_and_only_if_they_are_used() {
    let takes_them = |kernel: Kernel| {
        layout(&Kernel { sites: IdList::default(), ..kernel }, false).stream.is_some()
    };
    assert!(takes_them(item_kernel(hazard)) && !takes_them(item_kernel(|_| {})));
    let layout = layout(&item_kernel(|_| {}), false);
    assert_eq!(layout.stream.map(|stream| stream.record.0), Some(layout.numbers_argument.0 + 1));
}
