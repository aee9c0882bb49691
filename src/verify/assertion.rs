//! Recognises the assertions of the common test libraries. Each function takes a statement without its strings.

use super::ascii_regex;

pub fn is_assertion(code: &str) -> bool {
    let assertion = ascii_regex!(
        r"^(assert|check_|expect)\w* [^=]|\b(assert\w*|ASSERT_\w+|EXPECT_\w+)!?[(.]|\|\| *(fail|exit [1-9])",
        r"|(^|[^.\w])(expect\(|require\.[A-Z]|pytest\.(raises|warns)\()",
        r"|\bt\.(Error|Fatal|Fail|ok|is|true|false|throws|same|match|\w*[eE]qual)\w*\(",
    );
    assertion.is_match(code)
}

/// Whether it holds whatever the code under test does.
pub fn is_always_true(code: &str) -> bool {
    let always = ascii_regex!(
        r" or True\b|\|\| *true\b|(assert |\()(True or|true \|\|)",
        r#"|^[\w.]*(assert|expect)[\w.!]*[ (]+([Tt]rue|\d+)(([ ,=)]|\.to\w+\()+([Tt]rue|\d+|""))*(\)\.toBeTruthy\()?\)?$"#,
    );
    always.is_match(code)
}

/// Whether it demands one value.
pub fn is_exact(code: &str) -> bool {
    let exact = ascii_regex!(
        r"==| is (None|True|False)| = |-eq |_eq|_EQ|[eE]quals?\(|[eE]qualTo\(|toBe\(|\.(is|same)\(|assertIs"
    );
    exact.is_match(code)
}
