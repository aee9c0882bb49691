use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::Language::*;
use super::*;

#[test]
fn statements_do_not_depend_on_layout() {
    for (language, one, other) in [
        (Python, "if a: assert b == 'x'", "if a:\n    '''Why.'''\n    assert (\n        b == \"x\"\n    )\n"),
        (
            JavaScript,
            "it('a', () => { f({b: 1}).g(); });",
            "it(\"a\", () => {\n  f({\n b: 1,\n })\n .g()\n})",
        ),
        (
            Rust,
            "fn f<'a>(c: char) { g('\"', r#\"\"\"#) }",
            "fn f<'a>(\n c: char,\n) {\n g('\"', r#\"\"\"#);\n}",
        ),
        (Go, "if a { b := []int{1, 2} }", "if a {\n\tb := []int{\n1,\n2,\n}\n}"),
        (Shell, "if a; then b \"$(c \"d\")\"; fi", "if a\nthen\n  b \\\n \"$(c \"d\")\"\nfi"),
    ] {
        let keys = |text| statements(text, language, false).iter().map(Statement::key).collect::<Vec<_>>();
        assert_eq!(keys(one), keys(other));
        assert!(keys(one).len() > 1, "{one}");
    }
}

#[test]
fn strings_and_comments_are_not_code() {
    for (language, text, code) in [
        (Python, "a = f'#{b}'  # c", "a = \"\""),
        (JavaScript, "a = /'/.test(b) / 2 // c", "a = \"\".test(b) / 2"),
        (Shell, "a ${#b} 'c\\' # d", "a ${#b} \"\""),
        (Go, "a(`\\`) /* b */", "a(\"\")"),
    ] {
        let found = statements(text, language, false);
        assert_eq!((found[0].code.as_str(), found[1].is_comment(), found.len()), (code, true, 2));
    }
}

#[test]
fn a_statement_knows_its_function_or_test() {
    for (language, text) in [
        (Python, "async def name(a):\n    b"),
        (JavaScript, "exports.name = (a) => {\n b\n}"),
        (JavaScript, "test.each([1])('name', function (a) {\n b\n})"),
        (JavaScript, "class A {\n name(a) {\n if (c) {\n b } } }"),
        (Go, "func (r *R) name(a int) int {\n b\n}"),
        (Shell, "name() { b; }"),
    ] {
        assert_eq!(statements(text, language, false).last().unwrap().scope, "name", "{text}");
    }
}

#[test]
fn rust_tests_can_be_taken_from_another_version() {
    let old = "#![no_std]\n#[cfg(test)]\nmod tests { const A: &str = \"}\"; }\nfn old() {}\n";
    let new = "fn new() {}\n#[ignore]\n#[tokio::test]\nasync fn t() {}\n";
    let combined = inline_tests::combine(new, old).unwrap();
    assert_eq!(combined, "fn new() {}\n\n\n#[cfg(test)]\nmod tests { const A: &str = \"}\"; }\n");
    assert_eq!(inline_tests::combine(&combined, old), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_can_be_read(text in r##"([rbé1e"'`#/*\\$(){}\[\];:=.\n -]|func|it|test){0,30}"##) {
        for language in [Python, JavaScript, Rust, Go, Shell, CLike, RubyLike] {
            for token in statements(&text, language, false).iter().flat_map(|statement| &statement.tokens) {
                prop_assert_eq!(&text[token.start..token.end()], token.text);
                prop_assert!(token.text.contains(token.value()));
            }
        }
    }
}
