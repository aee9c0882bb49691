use proptest::prelude::*;

use super::*;

#[test]
fn programs_are_found_wherever_the_shell_would_run_them() {
    for (text, programs) in [
        ("a; b && c || d | e & f", "a b c d e f"),
        ("if a; then b; fi; (c)", "a b fi c"),
        ("X=1 env -u Y timeout -k 1 5 nice -n 3 /bin/a.sh", "a"),
        ("a \"$(b ')')\" `c` <(d)", "b c d a"),
        ("a '$(b)' \"; c\" \\; d # ; e", "a"),
        ("bash -lc 'a; b'", "a b bash"),
        ("a <<'END' | b\nc\nEND\nd", "a b d"),
        ("sh <<END\na\nEND", "a sh"),
        ("a 2>&1 >out \\\n b", "a"),
        ("command -v a", "command"),
    ] {
        let found: Vec<_> =
            commands(text).iter().map(|invocation| invocation.command.program().to_owned()).collect();
        assert_eq!(found.join(" "), programs, "{text}");
    }
}

crate::text::testing::seeded_proptest! {
    #[test]
    fn quoted_words_come_back_as_they_were(words in prop::collection::vec("[ -~é\n]{0,12}", 1..5)) {
        let line = shlex::try_join(words.iter().map(String::as_str)).unwrap();
        let parsed = parse(&line);
        prop_assert_eq!(parsed.len(), 1);
        prop_assert_eq!(parsed[0].words.iter().map(|word| word.text.clone()).collect::<Vec<_>>(), words);
    }

    #[test]
    fn quotes_and_escapes_are_read_as_another_lexer_reads_them(
        line in r#"a( |b|\\[a"' \\]|'[a" \\;]{0,3}'|"([a' ;]|\\[a"'$\\]){0,4}"){0,12}"#,
    ) {
        let words: Vec<_> = parse(&line).into_iter().flat_map(|it| it.words).map(|word| word.text).collect();
        prop_assert_eq!(Some(words), shlex::split(&line));
    }

    #[test]
    fn words_of_any_text_lie_within_it_in_order(text in r#"(sh -c |eval |\$\(|<<|[aé1 \n'"`\\|&;<>()#])*"#) {
        commands(&text);
        let mut end = 0;
        for word in parse(&text).iter().flat_map(|command| &command.words) {
            prop_assert!(word.span.start >= end && text.get(word.span.clone()).is_some());
            end = word.span.end;
        }
    }
}
