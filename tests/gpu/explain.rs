//! Diagnoses: of each case, of faults planted in other kernels, and of pairs at parity.

use rstest::rstest;
use serde_json::{Value, json};

use crate::support::planted::{BODY_LINE, write_pair};
use crate::support::{Folder, assert_contains, run};

/// The pair's result. What was tried is printed, for `--show-output`.
fn explain(folder: &Folder, args: &[&str], status: i32) -> Value {
    let ran = folder.run(&[&["explain", "--json", "-"], args].concat());
    println!("{}", ran.stderr);
    ran.expect(status).json()["pairs"][0].clone()
}

fn codes(pair: &Value) -> Vec<&str> {
    pair["causes"].as_array().unwrap().iter().map(|cause| cause["code"].as_str().unwrap()).collect()
}

/// Writes a built-in kernel, with `from` replaced, as `planted`.
fn plant(folder: &Folder, file: &str, from: &str, to: &str) {
    let source = std::fs::read_to_string(format!("kernels/{file}")).unwrap();
    assert!(source.contains(from), "{file} has no `{from}`");
    folder.write("planted", source.replace(from, to));
}

#[rstest]
#[case::double_literal(&["case/double-literal"], "double-precision")]
#[case::load_kind(&["case/load-kind"], "load-kind")]
#[case::launch_shape(&["case/launch-shape"], "launch-shape")]
#[case::math_defaults(&["case/math-defaults"], "math-defaults")]
#[case::debug_build(&["case/debug-build"], "debug-build")]
#[case::register_cap(&["case/register-cap"], "registers")]
#[case::wide_index(&["case/wide-index"], "wide-integers")]
#[case::old_nvrtc(&["case/compiler-version", "--a", "cuda,nvrtc=11.8", "--b", "cuda,nvrtc=13.0"], "compiler-version")]
fn a_cases_cause_comes_first(#[case] args: &[&str], #[case] code: &str) {
    let pair = explain(&Folder::new(), args, 1);
    assert_eq!(codes(&pair).first(), Some(&code));
    assert!(pair["causes"][0]["share"].as_f64().unwrap() > 0.8);
}

#[rstest]
#[case::double_divide(
    "lennard-jones",
    "cuda/lennard-jones.cu",
    "sigma_squared / squared",
    "sigma_squared / (squared + 1e-30)",
    "double-precision"
)]
#[case::double_sum(
    "convolution",
    "opencl/convolution.cl",
    "image[row + column]",
    "(float)(image[row + column] + 1e-30)",
    "double-precision"
)]
#[case::tight_bounds(
    "sha512",
    "cuda/sha512.cu",
    "void sha512",
    "void __launch_bounds__(1024, 2) sha512",
    "registers"
)]
#[case::rolled_rounds("sha1", "opencl/sha1.cl", "#pragma unroll\n", "#pragma unroll 1\n", "unroll")]
#[case::rolled_tiles(
    "matmul-f32",
    "cuda/matmul.cu",
    "#pragma unroll\n",
    "#pragma unroll 1\n",
    "unroll"
)]
#[case::volatile_field(
    "stencil",
    "cuda/stencil.cu",
    "const float*",
    "const volatile float*",
    "load-kind"
)]
#[case::wide_lines("im2col", "opencl/im2col.cl", "const uint", "const size_t", "wide-integers")]
#[case::fences(
    "matmul-f32",
    "cuda/matmul.cu",
    "__syncthreads();",
    "__threadfence(); __syncthreads();",
    "barriers"
)]
fn a_planted_edit_comes_first(
    #[case] pair: &str,
    #[case] file: &str,
    #[case] from: &str,
    #[case] to: &str,
    #[case] code: &str,
) {
    let folder = Folder::new();
    plant(&folder, file, from, to);
    let side = if file.starts_with("cuda") {
        ["--a", "cuda,source=planted"]
    } else {
        ["--b", "opencl,source=planted"]
    };
    assert_eq!(codes(&explain(&folder, &[&[pair], &side[..]].concat(), 1)).first(), Some(&code));
}

#[rstest]
#[case::capped(&["keccak", "--b", "opencl,flag=-cl-nv-maxrregcount=32"], "registers")]
#[case::unoptimised(&["md5", "--b", "opencl,flag=-cl-opt-disable"], "debug-build")]
#[case::tiny_groups(&["sobel", "--a", "cuda,local=4x1"], "launch-shape")]
#[case::fast_math(&["lennard-jones", "--b", "opencl,math=fast"], "math-defaults")]
fn a_planted_setting_comes_first(#[case] args: &[&str], #[case] code: &str) {
    assert_eq!(codes(&explain(&Folder::new(), args, 1)).first(), Some(&code));
}

#[test]
fn a_fault_with_no_experiment_is_profiled_and_gets_the_other_sides_form() {
    let folder = Folder::new();
    plant(&folder, "opencl/transpose.cl", "[TILE + 1]", "[TILE]");
    let pair =
        explain(&folder, &["transpose", "--b", "opencl,source=planted", "--html", "page.html"], 1);
    let cause = &pair["causes"][0];
    assert_eq!([&cause["code"], &cause["evidence"]], ["shared-memory", "fixed"]);
    assert_eq!(cause["places"][0], json!({ "side": "b", "file": "planted", "line": 8 }));
    let detail = cause["detail"].as_str().unwrap();
    assert_contains(detail, "take 32 turns, against 1 at");
    assert_contains(&folder.read("page.html"), "The cost of each line of planted");
}

#[test]
fn the_gpus_samples_are_shown_beside_the_counts() {
    let folder = Folder::new();
    plant(&folder, "opencl/transpose.cl", "[TILE + 1]", "[TILE]");
    let pair = explain(&folder, &["transpose", "--b", "opencl,source=planted"], 1);
    let detail = pair["causes"][0]["detail"].as_str().unwrap();
    let is_refused = pair["notes"].to_string().contains("may not read the GPU's counters");
    assert!(is_refused || detail.contains("samples on the GPU"), "{}", pair["notes"]);
}

#[test]
fn a_trace_of_both_languages_names_a_shift_by_the_width() {
    let folder = Folder::new();
    write_pair(&folder, "pair", ["if (i < n) y[i] = churn(x[i], TURNS) >> i % 33;"; 2], "");
    let cause = &explain(&folder, &["pair.toml"], 1)["causes"][0];
    assert_eq!([&cause["code"], &cause["evidence"]], ["values-part", "located"]);
    assert_eq!(cause["places"][0]["line"], BODY_LINE);
    assert_contains(cause["fix"].as_str().unwrap(), "a shift by 32");
}

#[test]
fn two_faults_at_once_are_both_found() {
    let pair =
        explain(&Folder::new(), &["keccak", "--a", "cuda,flag=--maxrregcount=32,local=8"], 1);
    let mut found = codes(&pair);
    found.sort_unstable();
    assert_eq!(found, ["launch-shape", "registers"]);
}

#[test]
fn no_pair_at_parity_gets_a_cause() {
    let list = run(&["list"]).expect(0).stdout;
    let names = list.lines().filter_map(|line| line.split(' ').next());
    // A pair that is not at parity has a known gap.
    let is_level = |name: &&str| {
        let file = std::fs::read_to_string(format!("kernels/pairs/{name}.toml")).unwrap();
        !name.starts_with("case/") && !file.contains("[assert")
    };
    for name in names.filter(is_level).chain(["case/ray-offset"]) {
        let pair = explain(&Folder::new(), &[name], 0);
        assert_eq!(codes(&pair), [""; 0], "{name}");
        assert!(pair["notes"][0].as_str().unwrap().starts_with("no gap"), "{name}");
    }
}
