//! How alike two names are, in a program and in its port.

/// A port adds or drops these.
const FILLERS: [&str; 15] = [
    "kernel", "krnl", "k", "cuda", "cu", "opencl", "ocl", "cl", "gpu", "device", "dev", "d", "g",
    "raw", "target",
];

/// From 0 to 1. It is 1 if they differ only in case, fillers, namespaces and template arguments.
pub fn likeness(a: &str, b: &str) -> f64 {
    let [a, b] = [a, b].map(essence);
    if a == b { 1.0 } else { strsim::sorensen_dice(&a, &b).min(0.95) }
}

/// Without its namespaces and template arguments.
pub fn stem(name: &str) -> &str {
    let path = name.split(['<', '(']).next().unwrap_or(name);
    path.rsplit([':', '.']).next().unwrap_or(path)
}

fn essence(name: &str) -> String {
    let (mut spaced, mut last) = (String::new(), '_');
    for letter in stem(name).chars() {
        spaced.extend((letter.is_uppercase() && last.is_lowercase()).then_some('_'));
        spaced.extend(letter.to_lowercase());
        last = letter;
    }
    let kept = String::from_iter(spaced.split('_').filter(|word| !FILLERS.contains(word)));
    if kept.is_empty() { spaced } else { kept }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case("ns::blurRowsKernel<float, 3>", "blur_rows_cl", true)]
    #[case("d_input", "args.input", true)]
    #[case("blur_rows", "blur_columns", false)]
    #[case("k", "d", false)]
    fn only_what_a_port_changes_is_ignored(
        #[case] a: &str,
        #[case] b: &str,
        #[case] is_same: bool,
    ) {
        assert_eq!(super::likeness(a, b) == 1.0, is_same);
    }
}
