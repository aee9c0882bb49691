//! The definitions and headings of a long file, so that the model can go straight to the part that it wants.
//!
//! One pattern serves all languages. A line too many or too few costs little, since this is only a guide.

use regex::regex;

use crate::text::clip;

const MAX_ENTRIES: usize = 200;
const MAX_ENTRY: usize = 100;

/// The outline of `text` from the line numbered `first` on. It is empty if nothing stands out there.
pub fn from_line(text: &str, first: usize) -> String {
    let lines = text.lines().zip(1_usize..).skip(first - 1);
    let mut entries: Vec<_> = lines.filter(|(line, _)| stands_out(line)).collect();
    let is_outer = |(line, _): &(&str, usize)| !line.starts_with([' ', '\t']);
    if entries.len() > MAX_ENTRIES
        && entries.iter().filter(|entry| is_outer(entry)).count() > MAX_ENTRIES / 10
    {
        entries.retain(is_outer);
    }
    let step = entries.len().div_ceil(MAX_ENTRIES);
    let heading = match step {
        0 => return String::new(),
        1 => "\n[An outline of the rest:]\n".to_owned(),
        _ => format!("\n[An outline of the rest, with one entry in {step}; Grep finds the others:]\n"),
    };
    let shown = entries.iter().step_by(step);
    shown.fold(heading, |outline, (line, number)| outline + &format!("{number}\t{}\n", clip(line, MAX_ENTRY)))
}

fn stands_out(line: &str) -> bool {
    let pattern = regex!(
        r"(?x)^(
          # A keyword that starts a definition, after any modifiers.
            [\x20\t]*([a-z]+(\([a-z]+\))?\x20){0,3}
            (fn|def|func|fun|function|class|struct|enum|trait|impl|interface|module|mod|namespace)[\x20<*]
          | [\x20\t]*(export|public|protected|private|describe|it|test)[\x20(]
          | (type|const|CREATE|create)\x20[A-Za-z]
          # A function in the style of C, and a method in that of JavaScript.
          | [A-Za-z_][A-Za-z0-9_:<>*&\x20]*\([^;]*$
          | (\x20{2,4}|\t)((async|static|get|set)\x20)*[A-Za-z_][A-Za-z0-9_]*\([^;()]*\)(:[^;=]+)?\x20\{$
          # A heading, and a section of a configuration file.
          | \#{1,4}\x20[^\x20]
          | \[[^,]+\]$
        )"
    );
    pattern.is_match(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_and_headings_stand_out() {
        for (line, expected) in [
            ("    pub(crate) async fn run(self) {", true),
            ("impl<T> Queue<T> {", true),
            ("    def save(self):", true),
            ("func (s *Server) Close() error {", true),
            ("export const Page = () => {", true),
            ("  async load(id: string): Promise<void> {", true),
            ("    public List<User> findAll() {", true),
            ("static int parse(const char *text)", true),
            ("## Install", true),
            ("    let total = sum(values);", false),
            ("    if (ready) {", false),
            ("        return None", false),
            ("}", false),
        ] {
            assert_eq!(stands_out(line), expected, "{line}");
        }
    }

    #[test]
    fn a_long_outline_is_thinned_and_still_reaches_the_end() {
        let text: String = (1..=1001).map(|number| format!("def f{number}():\n")).collect();
        let outline = from_line(&text, 2);
        assert!(outline.contains("one entry in 5") && outline.ends_with("997\tdef f997():\n"), "{outline}");
    }
}
