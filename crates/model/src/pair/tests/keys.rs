use rstest::rstest;

use super::*;
use kparity_core::data::Number::{Float, Int};

fn second_arg(keys: &str) -> Arg {
    resolve(&with_arg(keys)).unwrap().args.remove(1)
}

#[test]
fn a_plain_pair_gets_the_defaults() {
    let plan = resolve(PAIR).unwrap();
    assert_eq!((&*plan.name, plan.band, plan.references.len()), ("p", Some(Band::DEFAULT), 0));
    assert!(matches!(plan.args[0].contents, Contents::Blank));
    for (side, entry) in plan.sides.iter().zip(["on_cuda", "on_opencl"]) {
        let (name, entry) = (entry.to_owned(), entry.to_owned());
        let (args, global, local) = (vec![0], vec![8], Some(vec![4]));
        assert_eq!(
            side.steps,
            [Step { name, build: 0, entry, args, global, local, ..Step::default() }]
        );
        assert_eq!(side.builds[0].math, Math::Ieee);
    }
}

#[test]
fn crlf_and_a_byte_order_mark_change_nothing() {
    let plan = resolve(&format!("\u{feff}# é\r\n{}", PAIR.replace('\n', "\r\n"))).unwrap();
    assert_eq!(plan.sides[0].steps, resolve(PAIR).unwrap().sides[0].steps);
}

#[test]
fn params_use_one_another_in_any_order_and_follow_an_awkward_size() {
    let text = edited("n = 8", "n = \"w * h\"\nh = \"w / 2\"\nw = 6\nscale = \"1.0 / 4\"");
    let plan = resolve(&format!("awkward = [{{ w = \"w + 1\" }}]\n{text}")).unwrap();
    assert_eq!((plan.params["n"], plan.params["scale"]), (Int(18), Float(0.25)));
    assert_eq!(plan.awkward[0].args[0].shape, [21]);
}

#[test]
fn text_is_literal_but_for_braces() {
    let cuda = r#"entry = "ns::k<float, {n / 2}>"
        flags = ["-maxrregcount={n * 4}"]
        defines = { T = "double", LIST = "{{1, {n}}}" }"#;
    let text = edited("entry = \"on_cuda\"", cuda) + "[defines]\nT = \"n\"\nF = 2.0\nON = true";
    let [cuda, opencl] = resolve(&text).unwrap().sides.map(|mut side| side.builds.remove(0));
    assert_eq!((&*cuda.entries[0], &*cuda.flags[0]), ("ns::k<float, 4>", "-maxrregcount=32"));
    assert_eq!(Vec::from_iter(cuda.defines.values()), ["2.0", "{1, 8}", "1", "double"]);
    assert_eq!(Vec::from_iter(opencl.defines.values()), ["2.0", "1", "n"]);
}

#[rstest]
#[case::value("type = 'i32'; value = '-n'", &[], &[-8])]
#[case::vector("type = 'i32x2'; value = [1, 'n']", &[], &[1, 8])]
#[case::splat("type = 'i32x3'; value = 7", &[], &[7, 7, 7])]
#[case::blank("type = 'i32'; shape = [1, 2]", &[1, 2], &[0, 0])]
#[case::values("type = 'i32x2'; fill = { values = [[1, 2], [3, 4]] }", &[2], &[1, 2, 3, 4])]
#[case::cycle("type = 'i32'; len = 3; fill = { cycle = [1, 2] }", &[3], &[1, 2, 1])]
#[case::lanes("type = 'i32x2'; len = 2; fill = { constant = [1, 2] }", &[2], &[1, 2, 1, 2])]
#[case::iota("type = 'i32'; len = 3e0; fill = { iota = ['n', -1] }", &[3], &[8, 7, 6])]
#[case::uniform("type = 'i32'; len = 2; fill = { uniform = [5, 6] }", &[2], &[5, 5])]
#[case::fields(
    "fields = [{ name = 'a', type = 'i32', value = 1 }, { name = 'b', type = 'i32x2', value = 2 }]",
    &[], &[1, 2, 2]
)]
#[case::filled_fields(
    "len = 2; fields = [{ name = 'a', type = 'i32', fill = { iota = [1, 1] } }, \
     { name = 'b', type = 'i32' }, { name = 'c', type = 'i32', value = 9 }]",
    &[2], &[1, 0, 9, 2, 0, 9]
)]
fn an_argument_holds_what_it_says(
    #[case] keys: &str,
    #[case] shape: &[usize],
    #[case] values: &[i32],
) {
    let arg = second_arg(keys);
    assert_eq!((arg.shape.as_slice(), lanes::<i32>(&arg).as_slice()), (shape, values));
}

#[test]
fn sixty_four_bits_stay_exact() {
    assert_eq!(lanes::<u64>(&second_arg("type = 'u64'; value = '0xfffffffffffffffe'")), [!1]);
    let whole = "type = 'u64'; len = 64; fill = { uniform = [0, '0xffffffffffffffff + 1'] }";
    assert!(lanes::<u64>(&second_arg(whole)).iter().any(|value| *value > u64::MAX / 2));
}

#[rstest]
#[case("type = 'f32'", &[2, 3])]
#[case("type = 'f32'; len = 6", &[6])]
#[case("type = 'f32x3'", &[2])]
fn a_file_gives_values_and_a_shape(#[case] keys: &str, #[case] shape: &[usize]) {
    let keys = format!("{keys}; file = 'six.npy'; output = true; expect = 'six.npy'");
    let folder = folder_with(&with_arg(&keys));
    let arg = &plans_in(&folder, &Overrides::default()).unwrap()[0].args[1];
    for array in [contents(arg), arg.expected().unwrap().unwrap()] {
        assert_eq!(array.shape, shape);
        assert_eq!(array.lanes::<f32>().unwrap(), [0., 1., 2., 3., 4., 5.]);
    }
}

#[test]
fn an_output_keeps_its_checks() {
    let keys = "tolerance = { ulp = 'n', abs = 1e-3 }\nreference_tolerance = { rel = 0.5 }\n\
                compare = 'sum'\nallow = ['nan', 'partial']\ncuda = { len = 2 }\n\
                [assert]\nratio = [0.5, 2]\nknown = 'why'\n[work]\nflops = '2 * n'";
    let plan = resolve(&format!("{PAIR}{keys}")).unwrap();
    let checks = plan.args[0].checks().unwrap();
    assert_eq!(
        checks.tolerance,
        Some(ToleranceLimits { ulp: Some(8), abs: Some(1e-3), rel: None })
    );
    assert_eq!(checks.reference_tolerance.unwrap().rel, Some(0.5));
    assert_eq!(
        checks.allow,
        Allow { partial: true, unchanged: false, nan: true, ..Allow::default() }
    );
    assert_eq!((checks.compare, plan.sides[0].views[0].len()), (Compare::Sum, 2));
    assert_eq!(
        (plan.band, plan.known),
        (Some(Band { low: 0.5, high: 2.0 }), Some(Known::Unbounded("why".into())))
    );
    assert_eq!(plan.work, Work { bytes: None, flops: Some(16.0) });
    assert_eq!(resolve(&format!("{PAIR}[assert]\nratio = false")).unwrap().band, None);
}

const MIRRORED: Space = Space::Image(Sampling {
    address: Address::Mirror,
    linear: true,
    normalized: true,
    as_floats: true,
});

#[rstest]
#[case("space = 'local'", [Space::Local, Space::Local], &[0], &[1])]
#[case("symbol = 'W'", [Space::Symbol("W".into()), Space::Constant], &[0], &[])]
#[case("symbol = 'W'; opencl.space = 'global'", [Space::Symbol("W".into()), Space::Global], &[0], &[])]
#[case("opencl.space = 'constant'", [Space::Global, Space::Constant], &[0, 1], &[])]
#[case(
    "space = 'image'; address = 'mirrored_repeat'; filter = 'linear'; normalized = true",
    [MIRRORED, MIRRORED], &[0, 1], &[]
)]
fn each_api_takes_a_space_in_its_own_way(
    #[case] keys: &str,
    #[case] spaces: [Space; 2],
    #[case] cuda_args: &[usize],
    #[case] locals: &[usize],
) {
    let sides = resolve(&with_arg(&format!("type = 'f32x4'; len = 3; {keys}"))).unwrap().sides;
    assert_eq!(sides.each_ref().map(|side| side.views[1].space.clone()), spaces);
    let [cuda, opencl] = sides.each_ref().map(|side| &side.steps[0]);
    assert_eq!((cuda.args.as_slice(), cuda.locals.as_slice()), (cuda_args, locals));
    assert_eq!((opencl.args.as_slice(), opencl.locals.len()), (&[0, 1][..], 0));
}

#[rstest]
#[case("type = 'f32x3'; opencl.type = 'f32x4'", [24, 32])]
#[case("type = 'f32x4'; opencl = { type = 'f32', len = 8 }", [32, 32])]
#[case("cuda.type = 'f32'; opencl.type = 'f64'", [8, 16])]
fn the_sides_may_see_an_output_differently(#[case] keys: &str, #[case] sizes: [usize; 2]) {
    let sides = resolve(&with_arg(&format!("len = 2; output = true; {keys}"))).unwrap().sides;
    assert_eq!(sides.map(|side| side.views[1].size(side.api)), sizes);
}

#[test]
fn steps_override_the_pair_and_share_builds() {
    let steps = "[[step]]\nname = 'first'\ncuda = { args = ['y'], shared_bytes = 4 }\n\
        [[step]]\ncuda = { entry = 'second', args = ['y', 'y'] }\n\
        opencl = { args = ['y'], local = 'auto' }\nlaunch.global = [2, 3]\n\
        [[step]]\ncuda.defines.LAST = 1\n[[step]]\ncuda.ptx = 'k.ptx'";
    let text = with_arg("type = 'u8'; len = 16; space = 'local'") + steps;
    let [cuda, opencl] = resolve(&text).unwrap().sides;
    let summary = cuda
        .steps
        .iter()
        .map(|step| (&*step.name, step.build, step.shared_bytes, step.locals.len()));
    let expected =
        [("first", 0, 4, 1), ("second", 0, 0, 0), ("on_cuda", 1, 0, 1), ("on_cuda", 2, 0, 1)];
    assert_eq!(Vec::from_iter(summary), expected);
    assert_eq!(cuda.builds[0].entries, ["on_cuda", "second"]);
    assert_eq!(
        cuda.builds[2].program,
        Program::Ptx { name: "k.ptx".into(), text: "// k.ptx".into() }
    );
    assert_eq!((&cuda.steps[1].args, cuda.steps[1].rounded_global()), (&vec![0, 0], vec![4, 3]));
    assert_eq!((opencl.builds.len(), opencl.steps[1].rounded_global()), (1, vec![2, 3]));
}

#[test]
fn a_fill_reaches_the_end_of_a_longer_side() {
    let keys = "type = 'i32'; len = 2; fill = { iota = [1, 1] }; opencl.len = 4";
    let plan = resolve(&with_arg(keys)).unwrap();
    assert_eq!(lanes::<i32>(&plan.args[1]), [1, 2, 3, 4]);
    assert_eq!(plan.sides.each_ref().map(|side| side.views[1].len()), [2, 4]);
}

#[test]
fn the_host_takes_its_length_from_the_side_with_its_type() {
    let keys = "type = 'f32'; output = true; cuda = { type = 'f32x4', len = 2 }; opencl.len = 8";
    assert_eq!(resolve(&with_arg(keys)).unwrap().args[1].shape, [8]);
}

#[test]
fn harmless_spellings_are_taken() {
    let more = "tolerance = { ulp = 2.5 }\n[assert]\nratio = false\nknown = 'why'";
    let plan = resolve(&(edited("[opencl]", "[opencl]\nlocal = ['auto']") + more)).unwrap();
    assert_eq!(plan.args[0].checks().unwrap().tolerance.unwrap().ulp, Some(2));
    assert_eq!((plan.band, plan.known, &plan.sides[1].steps[0].local), (None, None, &None));
}
