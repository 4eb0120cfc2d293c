//! `kparity new`, and its part of the tutorial.

use rstest::rstest;
use toml::Table;

use crate::real_files::data;
use crate::support::{Folder, assert_contains};

const ADD_CU: &str = "__global__ void add(float* a, float* b, float* c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) c[i] = a[i] + b[i]; }";
const ADD_CL: &str =
    "__kernel void add(__global float* a, __global float* b, __global float* c, int n) {
    int i = get_global_id(0); if (i < n) c[i] = a[i] + b[i]; }";

fn sources(cuda: &str, opencl: &str) -> Folder {
    let folder = Folder::new();
    folder.write("a.cu", cuda).write("a.cl", opencl);
    folder
}

/// The pair file, which has to build and to run as it is.
#[track_caller]
fn runnable(folder: &Folder, args: &[&str]) -> Table {
    folder.run(&[&["new", "-o", "new.toml"], args].concat()).expect(0);
    let text = folder.read("new.toml");
    let ran = folder.run(&["run", "new.toml", "--allow-cpu", "--no-timing"]);
    assert_eq!(ran.status, 0, "{text}\n{}\n{}", ran.stdout, ran.stderr);
    text.parse().expect("TOML")
}

/// The names of the arguments that have this key, with its values.
fn having(pair: &Table, key: &str) -> String {
    let args = pair["arg"].as_array().expect("arguments").iter();
    let found = args.filter_map(|arg| Some(format!("{}={}", arg["name"], arg.get(key)?)));
    found.collect::<Vec<_>>().join(" ").replace('"', "")
}

#[test]
fn only_what_the_kernel_writes_is_an_output() {
    let pair = runnable(&sources(ADD_CU, ADD_CL), &["a.cu", "a.cl"]);
    assert_eq!(having(&pair, "output"), "a=false b=false c=true");
    assert_eq!(having(&pair, "value"), "n=n");
}

#[rstest]
#[case::nested("struct I { int x; long y; }; struct P { int a; struct I in; int b; };", "a in b")]
#[case::inner_tail("struct I { long y; char x; }; struct P { struct I in; int a; };", "in a")]
#[case::aligned("struct __attribute__((aligned(16))) P { int a, b, c; };", "a b c")]
#[case::plain("struct P { long b; int a; };", "b a")]
fn a_struct_keeps_its_layout(#[case] types: &str, #[case] names: &str) {
    let with = |kernel: &str| {
        let kernel = kernel.replace("float* a", "const struct P* a").replace("a[i]", "a[i].a");
        format!("{types}\n{kernel}")
    };
    let pair = runnable(&sources(&with(ADD_CU), &with(ADD_CL)), &["a.cu", "a.cl"]);
    let fields = pair["arg"][0]["fields"].as_array().expect("fields").iter();
    assert_eq!(Vec::from_iter(fields.filter_map(|field| field["name"].as_str())).join(" "), names);
    assert!(!pair.contains_key("defines"));
}

#[test]
fn fields_in_another_order_draw_a_warning() {
    let with = |fields: &str, kernel: &str| {
        let kernel = kernel.replace("float* a", "const P* a").replace("a[i]", "a[i].f");
        format!("typedef struct {{ {fields} }} P;\n{kernel}")
    };
    let folder = sources(&with("float f; int i;", ADD_CU), &with("int i; float f;", ADD_CL));
    folder.run(&["new", "a.cu", "a.cl", "-o", "new.toml"]).expect(0);
    let said = folder.run(&["check", "new.toml"]).expect(0).stdout;
    assert_eq!(said.matches("in the kernel's order").count(), 1, "{said}");
}

#[rstest]
#[case::in_place("saxpy/main.cu saxpy/kernel.cl", "output", "x=false y=true")]
#[case::own_types("half/scale.cu half/scale.cl", "opencl", "n={ type = u32 }")]
#[case::float3("particles/step.cu particles/step.cl", "opencl", "d_pos={ type = f32x4 }")]
#[case::constants("fir/fir.cu fir/fir.cl", "symbol", "c_taps=dsp::c_taps c_gain=c_gain")]
#[case::reduction(
    "reduce/reduce.cu reduce/reduce.cl",
    "len",
    "g_in=n g_out=ceil_div(n, 128) scratch=128"
)]
#[case::macros(
    "blur/blur.cu blur/blur.cl --entry blurRows --opencl-entry blur_h",
    "type",
    "in=u8 out=i32 w=i32 h=i32"
)]
fn untidy_files_run_as_they_are(#[case] files: &str, #[case] key: &str, #[case] expected: &str) {
    let pair = runnable(&data::pairs(data::as_is), &files.split(' ').collect::<Vec<_>>());
    assert_eq!(having(&pair, key), expected);
}

#[rstest]
#[case::template("reduce/reduce.cu reduce/reduce.cl", "bench::detail::reduce<int, 128>")]
#[case::local("reduce/reduce.cu reduce/reduce.cl", "space = \"local\"")]
#[case::given("reduce/reduce.cu reduce/reduce.cl --entry reduce<int,64>", "local = [64]")]
#[case::image("texture/sample.cu texture/sample.cl", "space = \"image\"")]
#[case::atomic("compact/filter.cu compact/filter.cl", "constant = 0")]
#[case::group("warp/warpsum.cu warp/warpsum.cl", "local = [32]")]
fn other_kernels_get_a_file_that_matches_their_signatures(#[case] args: &str, #[case] part: &str) {
    let folder = data::pairs(data::as_is);
    let text = folder
        .run(&["new"].into_iter().chain(args.split(' ')).collect::<Vec<_>>())
        .expect(0)
        .stdout;
    assert_contains(&text, part);
    folder.write("new.toml", text).run(&["check", "new.toml"]).expect(0);
}

#[test]
fn two_dimensions_macros_and_missing_defines_are_guessed() {
    let cuda =
        "#define SCALE 3\n#ifdef WIDE\n#define REAL double\n#else\n#define REAL float\n#endif
        __global__ void k(const REAL* d_in, REAL* d_out, int numRows, int numCols) {
        int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
        if (x < numCols && y < numRows) d_out[y * numCols + x] = SCALE * d_in[y * numCols + x]; }";
    let opencl = "kernel void k(global FP* dst, global FP* src, int h, int w) {
        int i = get_global_id(0); if (i < w * h) dst[i] = SCALE * src[i]; }";
    let pair = runnable(&sources(cuda, opencl), &["a.cu", "a.cl"]);
    assert_eq!(having(&pair, "value"), "numRows=height numCols=width");
    assert_eq!(pair["opencl"]["defines"].to_string(), r#"{ FP = "float", SCALE = "3" }"#);
    assert_eq!(pair["opencl"]["args"].to_string(), r#"["d_out", "d_in", "numRows", "numCols"]"#);
}

#[test]
fn paths_are_relative_to_the_pair_file_which_is_never_replaced_unasked() {
    let folder = sources(ADD_CU, ADD_CL);
    let args = ["new", "a.cu", "a.cl", "-o", "my pairs/add.toml"];
    assert_contains(
        &folder.write("my pairs/add.toml", "mine").run(&args).expect(2).stderr,
        "--force",
    );
    assert_eq!(folder.read("my pairs/add.toml"), "mine");
    folder.run(&[&args[..], &["--force"]].concat()).expect(0);
    assert_contains(&folder.read("my pairs/add.toml"), "source = \"../a.cu\"");
}

#[rstest]
#[case(&[], "has several kernels; it has `add`, `sub`")]
#[case(&["--entry", "mul"], "has no kernel `mul`; it has `add`, `sub`")]
#[case(&["--entry", "add", "--opencl-entry", "mul"], "a.cl has no kernel `mul`")]
fn an_unclear_choice_lists_the_kernels(#[case] flags: &[&str], #[case] said: &str) {
    let both = |source: &str| format!("{source}\n{}", source.replace("add", "sub"));
    let folder = sources(&both(ADD_CU), &both(ADD_CL));
    assert_contains(
        &folder.run(&[&["new", "a.cu", "a.cl"], flags].concat()).expect(2).stderr,
        said,
    );
    let chosen = folder.run(&["new", "a.cu", "a.cl", "--entry", "sub"]).expect(0).stdout;
    assert_eq!(chosen.matches("entry = \"sub\"").count(), 2);
}

#[test]
fn the_tutorial_works_as_written() {
    let tutorial = include_str!("../../docs/tutorial.md");
    let (_, tutorial) = tutorial.split_once("## From two kernel files").unwrap();
    let folder = Folder::new();
    folder.write("main.cu", include_str!("../pairs/saxpy/main.cu"));
    folder.write("kernel.cl", include_str!("../pairs/saxpy/kernel.cl"));
    let commands: Vec<&str> =
        tutorial.lines().filter_map(|line| line.strip_prefix("kparity ")).collect();
    assert!(commands.len() >= 3);
    for command in commands {
        let mut args: Vec<&str> = command.split(' ').collect();
        if args[0] == "run" && !args.contains(&"--allow-cpu") {
            args.push("--allow-cpu");
        }
        folder.run(&args).expect(0);
    }
    let shown = tutorial.split("```toml\n").nth(1).and_then(|rest| rest.split("```").next());
    assert_eq!(shown, Some(&*folder.read("saxpy.toml")));
}

#[test]
fn a_tuners_block_size_is_the_groups() {
    let cuda = ADD_CU.replace("blockDim.x", "block_size_x");
    let opencl = ADD_CL.replace("get_global_id(0)", "get_group_id(0) * BLOCK + get_local_id(0)");
    let pair = runnable(&sources(&cuda, &opencl), &["a.cu", "a.cl"]);
    assert_eq!(pair["cuda"]["defines"].to_string(), r#"{ block_size_x = "256" }"#);
    assert_eq!(pair["opencl"]["defines"].to_string(), r#"{ BLOCK = "256" }"#);
}

#[test]
fn a_square_tile_fits_a_group_of_two_dimensions() {
    let cuda = "template <int TILE> __global__ void k(float* y) { y[threadIdx.y] = TILE; }";
    let folder = sources(cuda, "kernel void k(global float* y) { y[get_global_id(1)] = 1; }");
    assert_contains(&folder.run(&["new", "a.cu", "a.cl"]).expect(0).stdout, "k<16>");
}

#[test]
fn a_folded_grid_and_pointers_into_buffers_are_seen_through() {
    let body = "if (i < records) { SPACE float* from = in + i; SPACE float* to = out + i;
        *to = 2 * *from; } }";
    let cuda = "#define SPACE\n__global__ void k(float* in, float* out, int records) {
        int i = blockDim.x * (gridDim.x * blockIdx.y + blockIdx.x) + threadIdx.x;";
    let opencl =
        "#define SPACE global\nkernel void k(SPACE float* in, SPACE float* out, int records) {
        int i = get_global_id(0);";
    let pair =
        runnable(&sources(&[cuda, body].concat(), &[opencl, body].concat()), &["a.cu", "a.cl"]);
    assert_eq!(having(&pair, "output"), "in=false out=true");
    assert_eq!(having(&pair, "value"), "records=n");
}

#[test]
fn the_overload_with_the_other_sides_types_is_chosen() {
    let cuda = format!("{}\n{ADD_CU}", ADD_CU.replace("float", "double"));
    let pair = runnable(&sources(&cuda, ADD_CL), &["a.cu", "a.cl"]);
    assert_eq!(pair["cuda"]["entry"].as_str(), Some("add(float*a,float*b,float*c,int n)"));
}

#[test]
fn arguments_with_other_names_and_another_order_are_matched_by_their_use() {
    let cuda = "__global__ void k(float* gm_x, float* gm_xp, float* gm_v, const float* gm_f,
        const float* gm_lambdas, const int* groups) { int i = blockIdx.x * blockDim.x + threadIdx.x;
        gm_xp[i] = gm_x[i]; gm_v[i] = gm_v[i] * gm_lambdas[groups[i]] + gm_f[i]; gm_x[i] += gm_v[i]; }";
    let opencl =
        "kernel void k(global const float* scale, global const int* kind, global const float* push,
        global float* vel, global float* old, global float* pos) { int i = get_global_id(0);
        old[i] = pos[i]; vel[i] = vel[i] * scale[kind[i]] + push[i]; pos[i] += vel[i]; }";
    let pair = runnable(&sources(cuda, opencl), &["a.cu", "a.cl"]);
    let order = r#"["gm_lambdas", "groups", "gm_f", "gm_v", "gm_xp", "gm_x"]"#;
    assert_eq!(pair["opencl"]["args"].to_string(), order);
}

#[test]
fn a_kernel_whose_keyword_is_in_a_header_that_a_macro_names_is_no_host_code() {
    let cuda = "#include HEADER\nKERNEL void k(float* y) {\n#include BODY\n}";
    let folder = sources(cuda, "kernel void k(global float* y) { y[get_global_id(0)] = 7; }");
    folder.write("body.h", "y[index()] = 7;").write(
        "head.h",
        "#define KERNEL __global__\n#define BODY \"body.h\"
        int index() { return blockIdx.x * blockDim.x + threadIdx.x; }",
    );
    let pair = runnable(&folder, &["a.cu", "a.cl", "-D", "cuda:HEADER=\"head.h\""]);
    assert_eq!(having(&pair, "output"), "y=true");
}
