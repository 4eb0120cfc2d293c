use rstest::rstest;

use super::*;
use crate::source::rewrite::apply;

const CUDA: &str = "#define TILE 16
__global__ void k(const float* __restrict__ in, float* out, unsigned int count) {
    __shared__ float tile[TILE + 1];
    const unsigned int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
    for (int turn = 0; turn < 8; turn++) {
        tile[threadIdx.x] = expf(in[i + turn]);
        __syncthreads();
        sum += tile[turn];
    }
    if (i < count) out[i] = sum;
}";
const OPENCL: &str = "#define TILE 16
kernel void k(uint n, global float* y, global const float* x)
{
    local float part[TILE + 1];
    uint id = get_global_id(0);
    float total = 0.0f;
    for (int t = 0; t < 8; t++)
    {
        part[get_local_id(0)] = exp(x[id + t]);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        total += part[t];
    }
    if (id < n) {
        y[id] = total;
    }
}";

fn twins(cuda: &str, opencl: &str) -> Twins {
    Twins::of([vec![cuda.into()], vec![opencl.into()]], [Dialect::Cuda, Dialect::OpenCl])
}

#[test]
fn names_layouts_and_languages_make_no_difference() {
    let twins = twins(CUDA, OPENCL);
    assert_eq!(twins.differences, []);
    let twin = twins.twin(0, twins.row_at(0, 0, 9).unwrap()).unwrap();
    assert_eq!(twins.line_of(1, twin), 11);
}

#[rstest]
#[case::operator("t < 8", "t <= 8")]
#[case::name("x[id + t]", "x[id + n]")]
#[case::built_in("part[get_local_id(0)]", "part[get_group_id(0)]")]
#[case::declaration("TILE + 1]", "TILE]")]
#[case::define("TILE 16", "TILE 32")]
#[case::one_more_row("total += part[t];", "total += part[t]; total *= 2;")]
#[case::a_row_is_missing("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);", "")]
#[case::one_more_loop(
    "total += part[t];",
    "for (int again = 0; again < 9; again++) { total += part[t]; }"
)]
#[case::a_guard_is_missing("if (id < n) {", "{")]
fn either_side_can_take_the_others_form(
    #[case] right: &str,
    #[case] wrong: &str,
    #[values(0, 1)] side: usize,
) {
    let mut texts = [CUDA.to_owned(), OPENCL.replace(right, wrong)];
    let before = twins(&texts[0], &texts[1]);
    let [difference] = &before.differences[..] else { panic!("{:?}", before.differences) };
    texts[side] = apply(&texts[side], before.adopt(side, &[difference]).iter().map(|it| &it.1));
    assert_eq!(twins(&texts[0], &texts[1]).differences, [], "{}", texts[side]);
    assert!(!texts[0].contains("get_") && !texts[1].contains("Idx"), "{}", texts[side]);
}

const PLAIN: &str = "#define LIMIT 255
__device__ int cut(int v) { return min(max(v, 0), LIMIT); }
__device__ int wrap(int i, int size) {
    if (i < 0) return size - 1;
    return i;
}
__global__ void k(const int* in, int* out, int width, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int x = i % width, y = i / width;
    int sum = 0, gain = in[n];
    for (int k = 0; k < 4; k++)
        sum += gain * in[y * width + wrap(x - k, width)];
    out[y * width + x] = cut(sum >> 4);
}";
const FREE: &str = "#define TAPS 0x4
typedef int Index; Index around(Index at, int length) {
    if (at < 0)
        return length - 1;
    return at;
}
kernel void k(global const int* image, global int* result, int w, int count) {
    int at = get_global_id(0);
    if (at < count) {
        int column = at % w;
        int row = at / w;
        int start = row * w;
        int total = 0;
        int factor = image[count];
        for (int i = 0; i < TAPS; ++i) {
            total += factor * image[start + around(column - i, w)];
        }
        result[(row * w) + column] = clamp(total >> 4, 0, 255);
    }
}";

#[test]
fn names_for_values_helpers_and_early_exits_make_no_difference() {
    assert_eq!(twins(PLAIN, FREE).differences, []);
}

#[rstest]
#[case::in_a_named_value(1, "start = row * w", "start = row * count", 12)]
#[case::in_a_macro(1, "0x4", "3", 1)]
#[case::in_a_helper_of_one_side(0, "max(v, 0)", "max(v, 1)", 2)]
#[case::one_of_two_declared(0, "y = i / width", "y = i / n", 10)]
#[case::swapped_arguments(1, "around(column - i, w)", "around(w, column - i)", 16)]
#[case::in_a_guard(1, "at < count", "at <= count", 9)]
#[case::precedence(1, "(row * w) + column", "row * (w + column)", 18)]
#[case::a_loop_for_a_branch(0, "if (i < 0) return size - 1;", "while (i < 0) i += 2;", 4)]
#[case::moved_into_a_loop(
    1,
    "int factor = image[count];\n        for (int i = 0; i < TAPS; ++i) {",
    "for (int i = 0; i < TAPS; ++i) {\n        int factor = image[count];",
    15
)]
fn a_mistake_in_a_free_port_is_found_and_mended(
    #[case] side: usize,
    #[case] right: &str,
    #[case] wrong: &str,
    #[case] line: u32,
) {
    let mut texts = [PLAIN, FREE].map(str::to_owned);
    texts[side] = texts[side].replace(right, wrong);
    let before = twins(&texts[0], &texts[1]);
    let [difference] = &before.differences[..] else { panic!("{:?}", before.differences) };
    assert!(difference.lines[side].iter().any(|it| it.1 == line), "{difference:?}");
    texts[side] = apply(&texts[side], before.adopt(side, &[difference]).iter().map(|it| &it.1));
    assert_eq!(twins(&texts[0], &texts[1]).differences, [], "{}", texts[side]);
}

#[test]
fn a_row_that_has_a_vector_for_scalars_takes_only_the_rest() {
    let cuda = "__device__ int at(int x, int y, int width) { return (y * width + x) * 4; }";
    let opencl = "int at(int2 cell, int width) { return (cell.y * width + cell.x) * 2; }";
    let twins = twins(cuda, opencl);
    let edits = twins.adopt(1, &[&twins.ranked(&twins.no_weights())[0].1]);
    assert_eq!(apply(opencl, edits.iter().map(|it| &it.1)), opencl.replace("* 2", "* 4"));
}

#[test]
fn a_type_that_only_the_other_side_knows_is_not_taken() {
    let cuda = "__global__ void k() { __shared__ Four<Real> tile[16][17]; use(tile[0]); }";
    let opencl = "kernel void k() { local REAL4 part[16][16]; use(part[0]); }";
    let twins = twins(cuda, opencl);
    let edits = twins.adopt(1, &[&twins.ranked(&twins.no_weights())[0].1]);
    assert_eq!(apply(opencl, edits.iter().map(|it| &it.1)), opencl.replace("16];", "17];"));
}

#[test]
fn of_rows_with_no_twins_the_one_with_other_words_comes_first() {
    let choice = "return at < 0 ? length - 1 : (at >= length ? 0 : at);";
    let branches = "if (i >= size) return size - 1;\n    return i;";
    let free = FREE.replace("if (at < 0)\n        return length - 1;\n    return at;", choice);
    let twins = twins(&PLAIN.replace("return i;", branches), &free);
    assert_eq!(
        twins.ranked(&twins.no_weights().map(|it| vec![1.0; it.len()]))[0].1.lines[0][0].1,
        5
    );
}

#[test]
fn a_difference_that_a_weighty_row_depends_on_comes_first() {
    let twins = twins(
        CUDA,
        &OPENCL.replace("0.0f", "1.0f").replace("get_global_id(0)", "get_global_id(0) * 32"),
    );
    let mut weights = twins.no_weights();
    weights[1][twins.row_at(1, 0, 9).unwrap()] = 1.0;
    let ranked = twins.ranked(&weights);
    assert_eq!(Vec::from_iter(ranked.iter().map(|(_, it)| it.lines[1][0].1)), [5, 6]);
}

#[test]
fn broken_sources_are_read_to_their_end() {
    for cut in 0..OPENCL.len() {
        let twins = twins(&CUDA[cut.min(CUDA.len())..], &OPENCL[..cut]);
        for (side, difference) in twins.differences.iter().flat_map(|it| [(0, it), (1, it)]) {
            let mut edits = twins.adopt(side, &[difference]).into_iter().map(|it| it.1);
            assert!(edits.all(|edit| twins.texts[side][0].get(edit.range.clone()).is_some()));
        }
    }
}

/// Lines that change how a kernel is nested.
const EXTRA_LINES: [&str; 8] = [
    "if (sum > 1) return;",
    "if (sum > 1) {",
    "}",
    "else { sum = 2; }",
    "if (sum > 1) continue;",
    "#define TWICE(x) ((x) + (x))",
    "sum = TWICE(TWICE(TWICE(TWICE(sum))));",
    "float é = sum ? tile[0] : 0;",
];

fn match_and_adopt(texts: [String; 2], dialects: [Dialect; 2]) -> usize {
    let twins = Twins::of(texts.clone().map(|text| vec![text]), dialects);
    let ranked = twins.ranked(&twins.no_weights());
    let all = Vec::from_iter(ranked.iter().map(|it| &it.1));
    for (side, set) in
        (0..2).flat_map(|side| all.chunks(1).chain([&all[..]]).map(move |it| (side, it)))
    {
        let edits = twins.adopt(side, set);
        assert!(edits.iter().all(|(_, edit)| texts[side].get(edit.range.clone()).is_some()));
    }
    all.len()
}

#[test]
fn any_lines_in_any_order_give_edits_inside_the_text() {
    let mut state = 1_u64;
    let mut below = |end: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        (state >> 33) as usize % end
    };
    let mut differences = 0;
    for _ in 0..1000 {
        let texts = [CUDA; 2].map(|text| {
            let mut lines = Vec::from_iter(text.lines());
            for _ in 0..below(4) {
                let moved = [EXTRA_LINES[below(EXTRA_LINES.len())], lines[below(lines.len())]];
                lines.insert(below(lines.len()), moved[below(2)]);
                if below(2) == 0 {
                    lines.remove(below(lines.len()));
                }
            }
            lines.join("\n")
        });
        differences += match_and_adopt(texts, [Dialect::Cuda; 2]);
    }
    assert!(differences > 500, "{differences}");
}

#[rstest]
#[case::else_of_the_outer_if("if (n > 1) { if (n > 2) { y[0] = 1; } }", " else { y[1] = 2; }")]
#[case::second_exit("if (n > 1) return;", " if (n > 5000) return;")]
fn what_one_side_lacks_is_put_at_its_own_level(#[case] shared: &str, #[case] more: &str) {
    let kernel = |body: &str| format!("__global__ void k(int* y, int n) {{\n{body}\ny[2] = n;\n}}");
    let of = |texts: [&String; 2]| Twins::of(texts.map(|it| vec![it.clone()]), [Dialect::Cuda; 2]);
    let (short, whole) = (kernel(shared), kernel(&format!("{shared}\n{more}")));
    let twins = of([&short, &whole]);
    let edits = twins.adopt(0, &Vec::from_iter(&twins.differences));
    let mended = apply(&short, Vec::from_iter(edits.iter().map(|(_, edit)| edit)));
    assert_ne!(twins.differences, []);
    assert_eq!(of([&mended, &whole]).differences, [], "{mended}");
}
