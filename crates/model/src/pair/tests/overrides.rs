use rstest::rstest;

use super::*;
use kparity_core::data::Number::{Float, Int};

fn overrides(set: &[&str], sweeps: &[&str]) -> Overrides {
    Overrides {
        set: set.iter().map(|text| text.parse().unwrap()).collect(),
        sweeps: sweeps.iter().map(|text| text.parse().unwrap()).collect(),
        ..Overrides::default()
    }
}

fn tunable() -> tempfile::TempDir {
    let params = "n = 8\nsigma = 0.5\ninverse = '1 / sigma'\nTILE = 2";
    folder_with(&(edited("n = 8", params) + "[defines]\nTILE = '{TILE}u'\nT = 'float'"))
}

#[test]
fn a_setting_reaches_all_that_depends_on_it_and_keeps_its_kind() {
    let set = overrides(&["n=1e3", "sigma=4", "TILE=n/250", "T=double"], &[]);
    let plan = plans_in(&tunable(), &set).unwrap().remove(0);
    assert_eq!((plan.params["n"], plan.params["inverse"]), (Int(1000), Float(0.25)));
    assert_eq!(Vec::from_iter(plan.sides[1].builds[0].defines.values()), ["double", "4u"]);
    assert_eq!(plan.changed_defines, [("T".to_owned(), "double".to_owned())].into());
}

#[rstest]
#[case(&["sigmas=1"], &[], "did you mean `sigma`?")]
#[case(&["n=many"], &[], "cannot set `n`")]
#[case(&["n=1"], &["n=2,3"], "also set")]
#[case(&[], &["n=2,2"], "a value twice")]
#[case(&[], &["a=1,2,3,4"; 40], "past the limit of 1024")]
fn a_wrong_override_says_why(#[case] set: &[&str], #[case] sweeps: &[&str], #[case] part: &str) {
    let error = plans_in(&tunable(), &overrides(set, sweeps)).err().unwrap().to_string();
    assert!(error.contains(part), "{error}");
}

#[test]
fn a_side_overrides_the_command_line_which_overrides_the_file() {
    let folder = folder_with(PAIR);
    let source = folder.path().join("other.cu");
    let label = format!(
        "cuda,nvrtc=11.8,device=1,source={},math=fast,local=2,flag=-G,flag=-DA=1",
        source.display()
    );
    let sides = Sides([label.parse().unwrap(), "cuda".parse().unwrap()]);
    let overrides = Overrides { sides, math: Some(Math::Vendor), ..Overrides::default() };
    let [a, b] = plans_in(&folder, &overrides).unwrap().remove(0).sides;
    assert_eq!((&a.label(), a.device.as_deref()), (&label, Some("1")));
    assert_eq!((a.builds[0].math, b.builds[0].math), (Math::Fast, Math::Vendor));
    assert_eq!((a.builds[0].compiler.version(), &a.steps[0].local), (Some("11.8"), &Some(vec![2])));
    assert_eq!(a.builds[0].flags, ["-G", "-DA=1"]);
    assert!(matches!(&a.builds[0].program, Program::Source(unit) if unit.main().path == source));
}

#[rstest]
#[case("metal", "starts with `cuda` or `opencl`")]
#[case("cuda,nvrt=12", "did you mean `nvrtc`?")]
#[case("cuda,fast", "expected KEY=VALUE")]
#[case("cuda,math=quick", "vendor, ieee and fast")]
#[case("cuda,local=0x4", "not a local size")]
#[case("cuda,local=auto", "for an OpenCL side")]
#[case("opencl,nvcc", "for a CUDA side")]
#[case("cuda,nvcc,nvrtc=12", "`nvrtc` or `nvcc`, not both")]
#[case("cuda,ptx=a,binary=b", "`ptx` or `binary`, not both")]
#[case("opencl,nvrtc=11.8", "for a CUDA side")]
#[case("cuda,device=0,device=1", "given twice")]
#[case("cuda,source=a,ptx=b", "not both")]
fn a_wrong_side_says_why(#[case] text: &str, #[case] part: &str) {
    let error = text.parse::<SideSpec>().unwrap_err();
    assert!(error.contains(part), "{error}");
}

#[test]
fn sweeps_multiply_in_the_pairs_that_have_their_names() {
    let folder = tunable();
    std::fs::write(folder.path().join("q.toml"), PAIR).unwrap();
    let requested = [folder.path().to_str().unwrap().to_owned()];
    let sweeps = overrides(&[], &["n=4,min(5, 6)", "T=a,b"]);
    let plans = plans(&BuiltIns::NONE.select(&requested, &[]).unwrap(), &sweeps).unwrap();
    let point = |plan: &Plan| {
        let define = plan.changed_defines.get("T").map_or("-", String::as_str);
        format!("{} {} {define} {}", plan.name, plan.params["n"], plan.swept.len())
    };
    let expected = ["p 4 a 2", "p 4 b 2", "p 5 a 2", "p 5 b 2", "q 4 - 1", "q 5 - 1"];
    assert_eq!(Vec::from_iter(plans.iter().map(point)), expected);
}

fn of_one_api() -> String {
    let text = edited("[cuda]\nsource = \"k.cu\"", "[a]\napi = 'opencl'\nsource = 'k.cl'");
    text.replace("[opencl]", "[b]\napi = 'opencl'")
        + "b.padding = 3\n[[arg]]\nname = 'x'\ntype = 'i32'\nvalue = 1\nonly = 'b'"
}

#[test]
fn two_sides_of_one_api_each_keep_their_own_tables() {
    let sides = resolve(&of_one_api()).unwrap().sides;
    let facts = sides.map(|side| {
        let step = side.steps[0].clone();
        (side.api, step.entry, step.args, side.views[0].len())
    });
    let expected = [("on_cuda", vec![0], 8), ("on_opencl", vec![0, 1], 11)];
    assert_eq!(facts, expected.map(|(entry, args, len)| (Api::OpenCl, entry.into(), args, len)));
}

#[test]
fn a_side_of_the_other_api_is_refused_for_such_a_pair() {
    let sides = Sides([SideSpec::of(Api::OpenCl), SideSpec::of(Api::Cuda)]);
    let overrides = Overrides { sides, ..Overrides::default() };
    let error = plans_in(&folder_with(&of_one_api()), &overrides).err().unwrap().to_string();
    assert!(error.contains("whose [b] is OpenCL"), "{error}");
}
