//! What the name of a file or of a test tells about it.

use super::long_regex;

/// Stands between the folder of a project and the name of one of its tests.
pub const AFTER_FOLDER: &str = " › ";

/// Whether `path` holds tests or what only tests use, by the conventions of the common languages.
pub fn is_test_file(path: &str) -> bool {
    long_regex!(
        r"(^|/)(tests?|specs?|e2e|test[_-]?(data|utils?|helpers?)|fixtures|golden|__(tests|mocks|snapshots|fixtures)__)/",
            r"|\.(snap|ambr|golden|bats)$|(^|/)(expected|golden)[^/]*\.(json|txt|csv|out)$",
        r"|(^|/)(conftest|tests?|test[_-][^/]*|[^/]*[._-](tests?|spec)|[^/]*[a-z](Tests?|IT))\.[a-z]+$",
    )
    .is_match(path)
}

/// Whether `path` is named as a file of tests, and not of their helpers.
pub fn is_named_as_tests(path: &str) -> bool {
    regex::regex!(r"(^|/)((test_[^/]*|[^/]*[._-](test|spec)|[^/]*[a-z]Test)\.[a-z]+|tests/[^/]*\.rs)$")
        .is_match(path)
}

/// Whether `path` may be code that users run, and not a test, an example or a part of the project's tooling.
pub fn is_product_file(path: &str) -> bool {
    let tooling = long_regex!(
        r"(^|/)\.|^(scripts?|tools?|ci)/|(^|/)(docs?|examples?|bench(es|marks?)?|fuzz(er)?|vendor|node_modules|dist)/",
        r"|(^|/)((setup|noxfile|tasks)\.py|build\.rs|[^/]*\.(config|conf|setup|min|d|bench|test-d)\.[^/]*)$",
    );
    !is_test_file(path) && !tooling.is_match(path)
}

/// A test's name without its file, module and suites: what stays when the test is moved.
pub fn own_name(test: &str) -> &str {
    let test = test.split_once(AFTER_FOLDER).map_or(test, |(_, name)| name);
    let before_parameters = test.split('[').next().unwrap_or(test);
    let start = [" > ", "::", "."].iter().find_map(|mark| Some(before_parameters.rfind(mark)? + mark.len()));
    &test[start.unwrap_or(0)..]
}

/// As [`own_name`], without what tells one case of a test from another.
pub fn without_case(test: &str) -> &str {
    own_name(test).split(['[', '(', '/']).next().unwrap_or_default().trim()
}

/// Whether `source` has the name that `test` is declared under.
pub fn is_named_in(source: &str, test: &str) -> bool {
    let name = without_case(test);
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let stands_alone =
        |(at, _)| !source[..at].ends_with(in_word) && !source[at + name.len()..].starts_with(in_word);
    !name.is_empty() && source.match_indices(name).any(stands_alone)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_test_files_by_their_names() {
        for path in [
            "tests/a.rs",
            "a/tests.rs",
            "test_a.py",
            "a_test.go",
            "src/a.spec.ts",
            "x/CalcTest.java",
            "test.sh",
        ] {
            assert!(is_test_file(path), "{path}");
        }
        for path in ["src/lib.rs", "latest.py", "contest/a.js", "src/Attest.java", "testament.md"] {
            assert!(!is_test_file(path), "{path}");
        }
    }

    #[test]
    fn finds_a_test_in_its_source() {
        for (test, source, found) in [
            ("tests.test_a.test_each[a.b]", "def test_each(n):", true),
            ("api::adds", "fn adds_more() {", false),
            ("a.test.js > calc > adds 0.5", "it('adds 0.5', () => {", true),
            ("example.test/m.TestMany/two", "func TestMany(t *testing.T) {", true),
            ("CalcTest.adds()", "void adds() {", true),
        ] {
            assert_eq!(is_named_in(source, test), found, "{test}");
        }
    }
}
