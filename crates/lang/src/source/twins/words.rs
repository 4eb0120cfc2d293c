//! The words of CUDA and of OpenCL C, in one language.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use crate::source::tokens::{Token, Tokens, closing, join};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Cuda,
    OpenCl,
}

#[derive(Debug, Clone, Default)]
pub(super) struct CommonWord {
    pub text: String,
    pub range: Range<usize>,
    /// As the source has it.
    pub written: String,
    /// In CUDA and in OpenCL, if they spell it differently.
    spellings: Option<&'static [String; 2]>,
    /// The qualifiers before it, in CUDA and in OpenCL. One language needs what the other lacks, so
    /// they do not make a difference.
    pub qualifiers: [String; 2],
    pub is_spaced: bool,
    pub row: usize,
    pub line: u32,
    /// For a name that its side declares: an index into that side's symbols.
    pub symbol: Option<usize>,
}

/// CUDA's forms and OpenCL's, each list with `|` between them. The first of each is written.
const PHRASES: &[(&str, &str)] = &[
    ("unsigned int|unsigned|uint32_t", "uint"),
    ("unsigned char|uint8_t", "uchar"),
    ("signed char|char|int8_t", "char"),
    ("unsigned short|uint16_t", "ushort"),
    ("unsigned long long|unsigned long long int|unsigned long|uint64_t", "ulong"),
    ("long long|long long int|int64_t", "long"),
    (
        "__syncthreads()",
        "barrier(CLK_LOCAL_MEM_FENCE)|barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
    ),
    ("__threadfence()", "mem_fence(CLK_GLOBAL_MEM_FENCE)"),
    ("__threadfence_block()", "mem_fence(CLK_LOCAL_MEM_FENCE)"),
    ("__shared__", "__local|local"),
    ("__constant__", "__constant|constant"),
    ("atomicAdd", "atomic_add|atom_add"),
    ("atomicSub", "atomic_sub|atom_sub"),
    ("atomicMin", "atomic_min|atom_min"),
    ("atomicMax", "atomic_max|atom_max"),
    ("atomicAnd", "atomic_and|atom_and"),
    ("atomicOr", "atomic_or|atom_or"),
    ("atomicXor", "atomic_xor|atom_xor"),
    ("atomicExch", "atomic_xchg|atom_xchg"),
    ("atomicCAS", "atomic_cmpxchg|atom_cmpxchg"),
    ("__popc", "popcount"),
    ("__clz", "clz"),
    ("__umulhi|__mulhi|__umul64hi", "mul_hi"),
    ("__float_as_uint", "as_uint"),
    ("__float_as_int", "as_int"),
    ("__uint_as_float|__int_as_float", "as_float"),
    ("__fdividef", "native_divide"),
    ("__powf", "native_powr"),
];
const FUNCTIONS: &str = "sqrt rsqrt cbrt exp exp2 exp10 expm1 log log2 log10 log1p pow sin cos tan asin \
    acos atan atan2 sinh cosh tanh erf erfc hypot fmod fmin fmax fma fabs floor ceil rint round trunc copysign \
    sinpi cospi ldexp frexp fdim lgamma tgamma";
const APPROXIMATED: &str = "exp exp10 log log2 log10 sin cos tan";
pub(super) const VECTOR_TYPES: &str = "float double int uint short ushort char uchar";
const QUALIFIERS: [(&str, [&str; 2]); 11] = [
    ("const", ["const", "const"]),
    ("static", ["static", "static"]),
    ("inline", ["inline", "inline"]),
    ("constexpr", ["constexpr", "const"]),
    ("__forceinline__", ["__forceinline__", "inline"]),
    ("__device__", ["__device__", ""]),
    ("__restrict__", ["__restrict__", "restrict"]),
    ("restrict", ["__restrict__", "restrict"]),
    ("__global", ["", "__global"]),
    ("global", ["", "__global"]),
    ("__private", ["", "__private"]),
];
const OPERATORS: &str = "<<= >>= <= >= == != && || << >> ++ -- += -= *= /= %= &= |= ^= ->";

struct Phrase {
    tokens: Vec<String>,
    spellings: [String; 2],
}

/// By their first token, and the longest first.
static ALL_PHRASES: LazyLock<HashMap<String, Vec<Phrase>>> = LazyLock::new(|| {
    let owned = |(cuda, opencl): &(&str, &str)| ((*cuda).to_owned(), (*opencl).to_owned());
    let mut rows = Vec::from_iter(PHRASES.iter().map(owned));
    for (at, axis) in ["x", "y", "z"].into_iter().enumerate() {
        let mut index = |cuda: &str, opencl: &str| {
            let call = format!("{opencl}({at})");
            rows.push((cuda.replace('#', axis), format!("(uint){call}|{call}|(int){call}")));
        };
        index("threadIdx.#", "get_local_id");
        index("blockIdx.#", "get_group_id");
        index("blockDim.#", "get_local_size");
        index("gridDim.#", "get_num_groups");
        index(
            "(gridDim.# * blockDim.#)|gridDim.# * blockDim.#|blockDim.# * gridDim.#",
            "get_global_size",
        );
        index(
            "(blockIdx.# * blockDim.# + threadIdx.#)|blockIdx.# * blockDim.# + threadIdx.#|\
             blockDim.# * blockIdx.# + threadIdx.#|threadIdx.# + blockIdx.# * blockDim.#|\
             threadIdx.# + blockDim.# * blockIdx.#",
            "get_global_id",
        );
    }
    // CUDA has the names without `f` for floats too.
    rows.extend(FUNCTIONS.split(' ').map(|name| (format!("{name}|{name}f"), name.to_owned())));
    rows.extend(
        APPROXIMATED.split(' ').map(|name| (format!("__{name}f"), format!("native_{name}"))),
    );
    for (name, lanes) in VECTOR_TYPES.split(' ').flat_map(|name| [2, 3, 4].map(|it| (name, it))) {
        rows.push((format!("make_{name}{lanes}("), format!("({name}{lanes})(")));
    }
    let mut all = HashMap::<_, Vec<_>>::new();
    for (cuda, opencl) in rows {
        let forms = [cuda, opencl].map(|forms| forms.replace(" | ", " \0 "));
        let forms =
            forms.map(|forms| Vec::from_iter(forms.split('|').map(|it| it.replace('\0', "|"))));
        for form in forms.iter().flatten() {
            let tokens = Vec::from_iter(Tokens::of(form).code.iter().map(|it| it.text.to_owned()));
            let spellings = forms.each_ref().map(|forms| forms[0].clone());
            all.entry(tokens[0].clone()).or_default().push(Phrase { tokens, spellings });
        }
    }
    all.values_mut().for_each(|alike| alike.sort_by_key(|it| std::cmp::Reverse(it.tokens.len())));
    all
});

impl CommonWord {
    pub fn is_name(&self) -> bool {
        self.spellings.is_none()
            && self.text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
    }

    pub fn is(&self, any: &[&str]) -> bool {
        any.contains(&&*self.text)
    }

    /// 1 for a word that opens a bracket, and -1 for one that closes it.
    pub fn nesting(&self) -> i32 {
        i32::from(self.text.ends_with(['(', '[', '{'])) - i32::from(self.is(&[")", "]", "}"]))
    }

    pub fn spelling(&self, dialect: Dialect) -> &str {
        self.spellings.map_or(&self.written, |both| &both[dialect as usize])
    }

    /// Another word at this one's place in the source.
    pub fn replaced_by(&self, text: &str) -> Self {
        let Self { range, is_spaced, row, line, .. } = self.clone();
        Self {
            text: text.into(),
            written: text.into(),
            range,
            is_spaced,
            row,
            line,
            ..Self::default()
        }
    }
}

/// The index of the word that closes the bracket at `open`.
pub(super) fn closer(words: &[CommonWord], open: usize) -> Option<usize> {
    let mut depth = 0;
    (open..words.len()).find(|at| {
        depth += words[*at].nesting();
        depth <= 0
    })
}

/// Splits at each comma that is in no brackets.
pub(super) fn list(words: &[CommonWord]) -> Vec<&[CommonWord]> {
    let mut depth = 0;
    let parts = words.split(|word| {
        depth += word.nesting();
        depth == 0 && word.text == ","
    });
    parts.filter(|part| !part.is_empty()).collect()
}

pub(super) fn common_words(tokens: &[Token]) -> Vec<CommonWord> {
    let (mut words, mut at, mut qualifiers) = (Vec::new(), 0, <[String; 2]>::default());
    while let Some(first) = tokens.get(at) {
        let (count, spellings) = next_word(tokens, at);
        let (own, is_spaced) =
            (&tokens[at..at + count], at > 0 && tokens[at - 1].end() < first.start);
        let written = join(own);
        let text = spellings.map_or_else(|| plain_number(&written), |both| both[0].clone());
        at += count;
        let of_pointer = spellings
            .filter(|_| ["__shared__", "__constant__"].contains(&&*text) && points(&tokens[at..]));
        let qualifier = QUALIFIERS.iter().find(|(word, _)| *word == text).map(|it| it.1);
        if let Some(both) = qualifier.or(of_pointer.map(|both| ["", &*both[1]])) {
            let spelled = qualifiers.iter_mut().zip(both).filter(|(_, word)| !word.is_empty());
            spelled.for_each(|(all, word)| *all += &format!("{word} "));
            continue;
        }
        words.push(CommonWord {
            text,
            range: first.start..own[count - 1].end(),
            written,
            spellings,
            qualifiers: std::mem::take(&mut qualifiers),
            is_spaced,
            ..CommonWord::default()
        });
    }
    words
}

/// How many tokens make the word that starts at `at`, and its spellings.
fn next_word(tokens: &[Token], at: usize) -> (usize, Option<&'static [String; 2]>) {
    let (rest, before) = (&tokens[at..], at.checked_sub(1).map(|it| tokens[it]));
    // Any flags make the same barrier.
    if let Some(end) = closing(rest, 1).filter(|_| rest[0].text == "barrier" && rest[1].text == "(")
    {
        return (end + 1, Some(&ALL_PHRASES["__syncthreads"][0].spellings));
    }
    // The brackets of a call are not those of a phrase.
    let is_call =
        rest[0].text == "(" && before.is_some_and(|it| it.is_name() && it.text != "return");
    let scales = |token: Option<&Token>| token.is_some_and(|it| ["*", "/", "%"].contains(&it.text));
    let is_here = |phrase: &&Phrase| {
        let count = phrase.tokens.len();
        let is_open_sum = phrase.tokens[0] != "(" && phrase.tokens.iter().any(|it| it == "+");
        phrase.tokens.iter().eq(rest.iter().take(count).map(|it| it.text))
            && !(is_call || is_open_sum && (scales(before.as_ref()) || scales(rest.get(count))))
    };
    let is_operator = |count: &usize| {
        let Some(own) = rest.get(..*count) else { return false };
        own[count - 1].end() - own[0].start == *count
            && OPERATORS.split(' ').any(|it| it == join(own))
    };
    match ALL_PHRASES.get(rest[0].text).and_then(|alike| alike.iter().find(is_here)) {
        Some(phrase) => (phrase.tokens.len(), Some(&phrase.spellings)),
        None => ([3, 2].into_iter().find(is_operator).unwrap_or(1), None),
    }
}

/// One spelling for `1.f` and `1.0f`, for `0x10` and `16u`, and for `1UL` and `1ULL`. Other words stay.
fn plain_number(word: &str) -> String {
    let digits = word.trim_end_matches(['u', 'U', 'l', 'L']);
    let wide = if word[digits.len()..].contains(['l', 'L']) { "l" } else { "" };
    let plain = match (digits.strip_prefix("0x"), word.strip_suffix('f')) {
        _ if !word.starts_with(|c: char| c.is_ascii_digit() || c == '.') => None,
        (Some(hex), _) => u64::from_str_radix(hex, 16).ok().map(|it| format!("{it}{wide}")),
        (_, Some(float)) => float.parse::<f32>().ok().map(|it| format!("{it:?}f")),
        _ => Some(format!("{digits}{wide}")),
    };
    plain.unwrap_or_else(|| word.to_owned())
}

/// Whether the type that starts here is a pointer's.
fn points(tokens: &[Token]) -> bool {
    tokens.iter().find(|token| !token.is_name()).is_some_and(|token| token.text == "*")
}
