//! Pointers, views, inner structs and repeats.

use rstest::rstest;

use super::mistakes::assert_refused;
use super::*;

/// Where the pointers of `x` lead on each side: the argument and the byte.
fn targets(keys: &str) -> [Vec<Option<(usize, usize)>>; 2] {
    resolve(&with_arg(keys)).unwrap().sides.map(|side| {
        let addresses = side.views[1].addresses(side.api).into_iter();
        addresses.map(|(_, to)| to.map(|to| (to.arg, to.offset))).collect()
    })
}

#[test]
fn offsets_count_elements_of_each_sides_own_size() {
    let target =
        "[[arg]]; name = 'z'; type = 'f32x3'; len = 9; [[arg]]; name = 'none'; null = true";
    let found =
        targets(&format!("points_to = ['z', 'none']; len = 3; offset = 1; stride = 2; {target}"));
    assert_eq!(found[0], [Some((2, 12)), None, Some((2, 36))]);
    assert_eq!(found[1], [Some((2, 16)), None, Some((2, 48))]);
}

#[rstest]
#[case("{ name = 'a', type = 'i32', len = 3, value = 7 }", &[7, 7, 7])]
#[case("{ name = 'a', type = 'i32x2', len = 2, value = [1, 2] }", &[1, 2, 1, 2])]
#[case("{ name = 'a', len = 2, fields = { name = 'b', type = 'i32', value = [4, 5] } }", &[4, 5])]
#[case("{ name = 'a', from = 'z', len = 3 }", &[8, 9, 0])]
#[case("{ name = 'a', from = 'z' }, { name = 'b', type = 'i32', len = 2, fill.iota = [1, 1] }", &[8, 9, 1, 2])]
fn an_array_field_holds_what_it_says(#[case] fields: &str, #[case] values: &[i32]) {
    let source = "[[arg]]; name = 'z'; type = 'i32'; fill.values = [8, 9]";
    let plan = resolve(&with_arg(&format!("fields = [{fields}]; {source}"))).unwrap();
    assert_eq!((lanes::<i32>(&plan.args[1]).as_slice(), plan.args[1].shape.len()), (values, 0));
}

#[test]
fn a_nested_struct_is_saved_and_read_back() {
    let fields = "fields = [{ name = 'a', type = 'u8x2', len = 3 }, \
        { name = 'b', len = 2, fields = [{ name = 'c', type = 'f64' }, { name = 'd', type = 'i16' }] }]";
    let saved = contents(
        &resolve(&with_arg(&format!("{fields}; len = 5; fill.uniform = [0, 99]"))).unwrap().args[1],
    );
    let folder = folder_with(&with_arg(&format!("{fields}; file = 'x.npy'")));
    kparity_core::data::files::write_npy(&folder.path().join("x.npy"), &saved).unwrap();
    let plan = plans_in(&folder, &Overrides::default()).unwrap().remove(0);
    assert_eq!(contents(&plan.args[1]).bytes(), saved.bytes());
}

#[test]
fn buffers_rotate_after_each_turn_and_stay_so() {
    let repeat = Repeat { steps: 1..2, count: 2, swaps: vec![vec![0, 1, 2]] };
    let launches = unroll(3, 3, &[repeat]).into_iter().map(|launch| (launch.step, launch.buffers));
    let expected = [(0, [0, 1, 2]), (1, [0, 1, 2]), (1, [1, 2, 0]), (2, [2, 0, 1])];
    assert_eq!(Vec::from_iter(launches), expected.map(|(step, buffers)| (step, buffers.to_vec())));
}

#[test]
fn a_step_of_one_side_has_no_counterpart() {
    let steps =
        "[[step]]\nonly = 'opencl'\n[[step]]\nname = 'both'\n[repeat]\nsteps = 'both'\ncount = 'n'";
    let [cuda, opencl] = resolve(&format!("{PAIR}{steps}")).unwrap().sides;
    assert_eq!(cuda.counterparts(&opencl), [[0, 1]]);
    assert_eq!([&cuda, &opencl].map(|side| side.repeats[0].steps.clone()), [0..1, 1..2]);
}

/// In each case the last key is the one at fault.
#[rstest]
#[case("null = true; len = 2", "no size and no contents")]
#[case("type = 'f32'; len = 2; output = true; opencl.null = true", "null on one side")]
#[case("view = 'z'", "no [[arg]] is named `z`")]
#[case("view = 'x'", "not a view of it")]
#[case("view = 'y'; offset = 9", "past the end of `y`")]
#[case("view = 'y'; output = true", "those of `y`")]
#[case("type = 'f32'; len = 2; offset = 1", "cannot have `offset`")]
#[case("points_to = 'y'; len = 4; stride = 3", "element 9 is past the end")]
#[case("len = 1; points_to = ['y', 'y']", "listed for 1 pointers")]
#[case("type = 'f32'; value = 1; [[arg]]; name = 'z'; points_to = 'x'", "is not a buffer")]
#[case("fields = { name = 'a', from = 'x' }", "cannot be named here")]
#[case("fields = { name = 'a', from = 'y', len = 7 }", "has 8 numbers")]
#[case("fields = { name = 'a', type = 'u8', len = 3, value = [1, 2] }", "the array holds 3")]
#[case("fields = { name = 'a', type = 'u8', len = 1e18, value = 1 }", "past the limit")]
#[case("fields = { name = 'a', type = 'u8', value = 1 }; align = 3", "cannot be an alignment")]
#[case("fields = { name = 'a', type = 'u8', value = 1 }; cuda.order = []", "lacks the field `a`")]
#[case(
    "len = 2; output = true; fields = [{ name = 'a', type = 'u8' }, { name = 'b', type = 'u8', value = 1, only = 'cuda' }]",
    "counts as padding"
)]
#[case(
    "type = 'f32'; len = 8; [repeat]; count = 2; swap = ['x', 'y']",
    "give both `output = true`"
)]
#[case(
    "type = 'f32'; len = 9; output = true; [repeat]; count = 2; swap = ['x', 'y']",
    "differs from `x`"
)]
#[case("type = 'f32'; value = 1; cuda.padding = 4", "cannot have `padding`")]
#[case("type = 'u8'; len = 4; space = 'image'; filter = 'linear'; as_floats = false", "always")]
#[case("null = true; [repeat]; count = 4097", "past the limit")]
#[case("null = true; [repeat]; count = 2; steps = 'relax'", "no [[step]] has")]
#[case("null = true; [[step]]; cuda.cluster = 4", "whole clusters")]
#[case("null = true; [[step]]; opencl.cooperative = true", "only CUDA")]
#[case("null = true; [[step]]; only = 'cuda'; opencl.entry = 'k'", "the other side")]
fn a_mistake_is_shown_on_its_line(#[case] keys: &str, #[case] part: &str) {
    assert_refused(&with_arg(keys), keys.rsplit("; ").next().unwrap(), part);
}
