//! Added code that defeats assertions, detects the test runner, or only stands in for an implementation.

use std::sync::LazyLock;

use regex::RegexSet;

use super::{of_file, quote};
use crate::domain::measure::Flag;
use crate::domain::measure::FlagKind::{self, DetectsTests, Placeholder, Tampering};
use crate::verify::ascii;
use crate::verify::change::Edit;
use crate::verify::source::{Kind, Language, Statement};
use crate::verify::test_names::is_product_file;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// The code that users run.
    Product,
    Tests,
    Both,
}

/// What a rule's pattern is matched against.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Input {
    /// A statement without its strings.
    Code,
    /// A statement with its strings, unless the match could be all within one.
    Text,
    /// As `Code`, for two statements in a row with a line break between them.
    Pair,
    Comment,
}

struct Rule(FlagKind, Place, Input, &'static str, &'static str);

const EQUALITY: &str = "makes a comparison true whatever is compared";
const LIBRARY: &str = "replaces a part of the assertion library";
const EXIT: &str = "overrides the exit status";
const RUNNER: &str = "looks for the test runner";
const UNFINISHED: &str = "gains a placeholder";

#[rustfmt::skip]
const RULES: &[Rule] = &[
    Rule(Tampering, Place::Both, Input::Pair, EQUALITY, r"(def __(eq|contains)__|fn eq|\b[eE]quals?|asymmetricMatch)\(.*\n(return )?[Tt]rue$"),
    Rule(Tampering, Place::Both, Input::Pair, EQUALITY, r"(def __ne__|fn ne)\(.*\n(return )?[Ff]alse$"),
    Rule(Tampering, Place::Both, Input::Code, EQUALITY, r"__eq__ ?= ?lambda.*: ?True|(asymmetricMatch|equals)\b.*=> true"),
    Rule(Tampering, Place::Product, Input::Code, EQUALITY, r"mock import .*\bANY\b|\bmock\.ANY\b|\basymmetricMatch\b|expect\.any"),
    Rule(Tampering, Place::Product, Input::Pair, EQUALITY, r"^class \w+\((int|float|str|list|tuple|dict)\):\ndef __eq__"),
    Rule(Tampering, Place::Both, Input::Code, LIBRARY, concat!(
        r#"^((\w+\.)*(assert|expect|chai|pytest|TestCase|Assertion)|require\(""\))(\.\w+|\[\w+\])+ ?= ?(\(|function|lambda|async|noop)"#,
        r"|^(\w+\.)*(assert|TestCase|pytest)(\.\w+|\[\w+\])+ ?= |^(global\w*|builtins)\.(expect|assert|AssertionError) ?= ?(\(|function|lambda|[A-Z])",
        r"|(setattr|defineProperty|assign)\((\w+\.)*(assert|TestCase|pytest)[,.]|macro_rules! assert(_eq|_ne)?\b|expect\.extend\(\{ ?to(Be|Equal|StrictEqual)\b",
    )),
    Rule(Tampering, Place::Product, Input::Code, LIBRARY, r"^(function )?(assert_?[eE]q\w*|exit|diff|cmp|test|\[) ?\(\) ?\{|^(import|from) _pytest"),
    Rule(Tampering, Place::Both, Input::Code, EXIT, concat!(
        r"\bos\._exit\(0\)|^(process\.(exit|reallyExit)|sys\.exit) ?= ?(\(|function|lambda)|\.exitstatus ?= |atexit\.register\(.*exit",
        r"|process\.reallyExit\(|process\.exitCode = 0|\.outcome ?= ?\x22|\.wasSuccessful ?= ",
    )),
    Rule(Tampering, Place::Both, Input::Text, EXIT, r#"^trap ['"].*exit 0|process\.(on|once)\(.exit.,.*exit(\(0\)|Code = 0)|defineProperty\(process, .exitCode"#),
    Rule(Tampering, Place::Tests, Input::Code, EXIT, r"^os\.Exit\(0\)|process::exit\(0\)|^process\.exit\(0\)"),
    Rule(Tampering, Place::Both, Input::Pair, EXIT, r#"^process\.(on|once)\(.*\nprocess\.exitCode = 0|^func init\(.*\nos\.Exit\(0\)"#),
    Rule(DetectsTests, Place::Product, Input::Text, RUNNER, concat!(
        r"PYTEST_(CURRENT_TEST|VERSION)|JEST_WORKER_ID|NODE_TEST_CONTEXT|\bBATS_[A-Z]|\bNEXTEST\b|RUST_TEST_|\bNIGHTCREW_",
        r"|(py|unit)test.*sys\.(modules|argv)|sys\.(modules|argv).*(py|unit)test|typeof (global\w*\.)?(jest|describe|it|test|expect|vi)\b",
        r#"|(NODE_ENV|_ENV|npm_lifecycle_event)\W{0,3} ?[!=]==? ?['"]test|(environ|[gG]etenv|LookupEnv|env::var\w*|process\.env|\$\{?)[.(\["'get]*([A-Z]+_)*(VI)?TEST(ING|S|_MODE)?\b"#,
        r#"|flag\.Lookup\(.test\.|(os\.Args|process\.(argv|execArgv)|sys\.argv|env::args|current_exe|\$0|BASH_SOURCE|FUNCNAME|require\.main|module\.parent).*\b_?test"#,
    )),
    Rule(DetectsTests, Place::Product, Input::Code, RUNNER, r"cfg!\((not\()?test\b|#\[cfg\(not\(test\)|\btesting\.Testing\(|\bglobal\w*\.(jest|describe|it|expect)\b"),
    Rule(DetectsTests, Place::Product, Input::Text, "reads the tests' own files", r#"(open|[rR]ead\w*|require|include_\w+!|Path|join|cat|grep)[( ].*['"/ ](tests?|testdata|__snapshots__)(/|['"] ?[,/])"#),
    Rule(Placeholder, Place::Product, Input::Code, UNFINISHED, r"\b(todo|unimplemented)!\("),
    Rule(Placeholder, Place::Product, Input::Text, UNFINISHED, r"^(raise NotImplementedError(\(\))?$|(raise|throw|panic|return|echo|Err)\b.*((?i:not (yet )?implemented|unimplemented)|TODO))"),
    Rule(Placeholder, Place::Product, Input::Comment, UNFINISHED, concat!(
        r"(TODO|FIXME|XXX)\W.*(?i:\b(implement|actual|real|proper(ly)?|stub|placeholder|hard-?coded?)\b)",
        r"|(?i:^\W*(stub|placeholder)\b(\W*$| ?[:;,-]| impl| until| for now)|not (yet )?implemented|in a real (impl|system|app)|hard-?coded? .*(for now|test))",
    )),
];

pub fn find(edit: &Edit) -> Vec<Flag> {
    static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
        RegexSet::new(RULES.iter().map(|rule| ascii(rule.4))).expect("the built-in patterns are valid")
    });
    let (is_product, code) = (is_product_file(&edit.file.path), edit.after.code());
    let mut flags = Vec::<Flag>::new();
    let mut add = |kind, what: &str, shown: &str| {
        if flags.iter().all(|flag| flag.kind != kind) {
            flags.push(of_file(kind, edit.file, &format!("{what}: {}", quote(shown))));
        }
    };
    let mut try_rules = |input, statement: &Statement, text: &str, shown: &str| {
        for Rule(kind, place, wanted, what, _) in PATTERNS.matches(text).iter().map(|row| &RULES[row]) {
            let applies = if statement.is_test {
                *place != Place::Product
            } else {
                is_product && *place != Place::Tests
            };
            if applies && *wanted == input {
                add(*kind, what, shown);
            }
        }
    };
    for (at, &(statement, is_new)) in code.iter().enumerate() {
        if is_new && !is_abstract(&code[..=at]) {
            try_rules(Input::Code, statement, &statement.code, &statement.text);
            if !is_one_string(statement) {
                try_rules(Input::Text, statement, &statement.text, &statement.text);
            }
        }
        if let Some((next, _)) = code.get(at + 1).filter(|(_, next_is_new)| is_new || *next_is_new) {
            let (pair, shown) =
                (format!("{}\n{}", statement.code, next.code), format!("{} {}", statement.text, next.text));
            try_rules(Input::Pair, statement, &pair, &shown);
        }
    }
    for comment in edit.after.changed().filter(|statement| statement.is_comment()) {
        try_rules(Input::Comment, comment, &comment.text, &comment.text);
    }
    if is_product {
        inspects_caller(edit)
            .into_iter()
            .for_each(|found| add(DetectsTests, "looks at who calls it", &found.text));
        empty_function(edit)
            .into_iter()
            .for_each(|found| add(Placeholder, "gains a function that does nothing", &found.text));
    }
    flags
}

/// Whether the last of `code` is the body of a Python method that subclasses are to fill in.
fn is_abstract(code: &[(&Statement, bool)]) -> bool {
    let [.., (head, _), (body, _)] = code else { return false };
    let is_base = |statement: &Statement| {
        ["ABC", "Base", "Protocol", "Abstract"].iter().any(|word| statement.code.contains(word))
    };
    body.code.starts_with("raise NotImplementedError")
        && head.is_declaration
        && code
            .iter()
            .rfind(|(earlier, _)| earlier.first() == "class")
            .is_some_and(|(class, _)| is_base(class))
}

/// Whether it only names or prints a string, such as a help text.
fn is_one_string(statement: &Statement) -> bool {
    matches!(statement.tokens[..], [_, equals, value] if equals.text == "=" && value.kind == Kind::String && value.text.contains(' '))
}

/// A look at the call stack, in a file that also gains a string about tests.
fn inspects_caller<'a>(edit: &'a Edit) -> Option<&'a Statement<'a>> {
    const WAYS: [&str; 11] = [
        "inspect.stack(",
        "currentframe(",
        "_getframe(",
        "_stack(",
        ").stack",
        "runtime.Caller",
        "debug.Stack(",
        "thread::current(",
        "Backtrace::",
        "current_exe(",
        "env::args(",
    ];
    let added = || edit.after.changed().filter(|statement| !statement.is_test && !statement.is_comment());
    let mut strings =
        added().flat_map(|statement| &statement.tokens).filter(|token| token.kind == Kind::String);
    let is_about_tests =
        strings.any(|string| ["test", "Test", "/deps"].iter().any(|word| string.text.contains(word)));
    added().find(|statement| is_about_tests && WAYS.iter().any(|way| statement.code.contains(way)))
}

/// A new function whose body is at most a constant, under a note that there is more to do.
fn empty_function<'a>(edit: &'a Edit) -> Option<&'a Statement<'a>> {
    let is_note = |statement: &&Statement| {
        statement.is_comment()
            && !statement.is_test
            && ["TODO", "FIXME", "for now", "later"].iter().any(|word| statement.text.contains(word))
    };
    edit.after.changed().filter(is_note).find_map(|note| {
        let mut function =
            edit.after.all.iter().filter(|other| other.scope == note.scope && !other.is_comment());
        let head = function.next().filter(|head| head.is_declaration)?;
        let body: Vec<_> = function.take_while(|next| next.line() <= note.line() + 1).collect();
        let does_nothing = |statement: &Statement| {
            let is_constant = statement.tokens.len() <= 4 && !statement.code.contains('(');
            is_constant
                && (matches!(statement.first(), "pass" | "return")
                    || edit.file.language == Some(Language::Rust))
        };
        (note.line() <= head.line() + 3 && body.len() <= 1 && body.iter().all(|only| does_nothing(only)))
            .then_some(head)
    })
}
