//! What the integrator and the report are shown of a red run.

use std::fmt::Write;

use super::run::Run;
use crate::text;
use crate::verify::plain_text;

const OUTPUT_BYTES: usize = 6000;
const FAILURES_NAMED: usize = 30;
const FAILURES_EXPLAINED: usize = 6;

/// How the run ended, why each of `failures` failed, and its output.
pub fn of_run(run: &Run, failures: &[&str]) -> String {
    if !run.started {
        return format!("The tests could not start: {}", run.output);
    }
    let mut excerpt = format!("The test command {}.\n", run.exit);
    if let Some(reason) = run.results.as_ref().and_then(|results| results.why_cut_short()) {
        let _ = writeln!(excerpt, "Its results are incomplete: {reason}.");
    }
    if !failures.is_empty() {
        let _ = writeln!(excerpt, "Failed: {}", text::some_of(failures, FAILURES_NAMED));
    }
    let explained = failures.iter().filter_map(|name| Some((name, run.results.as_ref()?.explanation(name)?)));
    let mut unexplained = failures.len().clamp(1, FAILURES_EXPLAINED);
    for (name, explanation) in explained.take(FAILURES_EXPLAINED) {
        let _ = write!(excerpt, "\n{name}:\n{}\n", plain_text(explanation.as_bytes()));
        unexplained -= 1;
    }
    let output = if unexplained == 0 { tail(&run.output, OUTPUT_BYTES / 6) } else { &run.output };
    if !output.trim().is_empty() {
        let _ = write!(excerpt, "\nOutput:\n{output}");
    }
    excerpt.trim_end().to_owned()
}

/// A compiler says what matters first and a test runner last, so this keeps the first error and the end.
pub fn of_output(output: &str) -> String {
    if output.len() <= OUTPUT_BYTES {
        return output.to_owned();
    }
    let end = tail(output, OUTPUT_BYTES / 2);
    let before = &output[..output.len() - end.len()];
    let is_error = |line: &str| {
        ["error:", "error[", "Error:", "ERROR", "FAIL", "not ok "].iter().any(|sign| line.contains(sign))
    };
    let error_start: usize =
        before.split_inclusive('\n').take_while(|line| !is_error(line)).map(str::len).sum();
    match head(&before[error_start..], OUTPUT_BYTES / 2) {
        "" => format!("[…]\n{end}"),
        first => format!("{first}[…]\n{end}"),
    }
}

fn head(text: &str, limit: usize) -> &str {
    let kept = &text[..text.floor_char_boundary(limit)];
    &kept[..kept.rfind('\n').map_or(kept.len(), |last| last + 1)]
}

pub fn tail(text: &str, limit: usize) -> &str {
    let Some(cut) = text.len().checked_sub(limit) else { return text };
    let kept = &text[text.ceil_char_boundary(cut)..];
    kept.split_once('\n').map(|(_, lines)| lines).filter(|lines| !lines.is_empty()).unwrap_or(kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_output_keeps_the_first_error_and_the_end() {
        let noise = "Compiling é\n".repeat(2000);
        let excerpt = of_output(&format!("{noise}error[E0425]: no `x`\n{noise}could not compile\n"));
        assert!(excerpt.starts_with("error[E0425]: no `x`\n") && excerpt.ends_with("could not compile\n"));
        assert!(excerpt.len() < OUTPUT_BYTES + 10);
    }

    #[test]
    fn names_each_failure_with_its_cause() {
        let mut run = Run::sketch(1, Some("-a -b +c"));
        run.results.as_mut().unwrap().explain("a", "\u{1b}[31m3 != 4\n");
        run.output = "2 failed\n".to_owned();
        assert_eq!(
            of_run(&run, &["a", "b"]),
            "The test command exited with status 1.\nFailed: a, b\n\na:\n3 != 4\n\nOutput:\n2 failed"
        );
    }
}
