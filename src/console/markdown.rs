//! Renders a report for a terminal. The only control codes in the result are our own.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use regex::regex;

use crate::text::escape;

const BOLD: [&str; 2] = ["\x1b[1m", "\x1b[22m"];
const CODE: [&str; 2] = ["\x1b[36m", "\x1b[39m"];

/// Without `styled`, the result is plain text.
pub fn render(markdown: &str, styled: bool) -> String {
    let style = |code: &'static str| if styled { code } else { "" };
    let (mut page, mut indent, mut is_diagram) = (String::new(), "", false);
    let mut table: Option<Vec<Vec<String>>> = None;
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        if let Some(rows) = &mut table {
            match event {
                Event::Start(Tag::TableHead | Tag::TableRow) => rows.push(Vec::new()),
                Event::Start(Tag::TableCell) => {
                    rows.last_mut().into_iter().for_each(|row| row.push(String::new()))
                }
                Event::Text(text) | Event::Code(text) => {
                    rows.last_mut()
                        .and_then(|row| row.last_mut())
                        .into_iter()
                        .for_each(|cell| cell.push_str(&text));
                }
                Event::End(TagEnd::Table) => {
                    page += &format!("{}\n", escape::log(&columns(&table.take().unwrap_or_default())))
                }
                _ => {}
            }
            continue;
        }
        let piece = match event {
            Event::Start(Tag::Table(_)) => {
                table = Some(Vec::new());
                continue;
            }
            Event::Start(Tag::CodeBlock(kind)) => {
                is_diagram = kind == CodeBlockKind::Fenced("mermaid".into());
                indent = "    ";
                continue;
            }
            Event::Start(Tag::BlockQuote(_)) => {
                indent = "│ ";
                continue;
            }
            Event::End(TagEnd::CodeBlock | TagEnd::BlockQuote(_)) => {
                (indent, is_diagram) = ("", false);
                "\n".to_owned()
            }
            Event::Text(text) if is_diagram => {
                let labels = regex!(r#"\["(.*)"\]"#).captures_iter(&text);
                labels.map(|label| escape::log(&label[1]) + "\n").collect()
            }
            Event::Text(text) => escape::log(&text),
            Event::Code(text) => format!("{}{}{}", style(CODE[0]), escape::log(&text), style(CODE[1])),
            Event::Html(html) | Event::InlineHtml(html) => {
                escape::log(&regex!("<[^>]*>").replace_all(&html, ""))
            }
            Event::Start(Tag::Heading { .. } | Tag::Strong) => style(BOLD[0]).to_owned(),
            Event::End(TagEnd::Strong) => style(BOLD[1]).to_owned(),
            Event::End(TagEnd::Heading(_)) => format!("{}\n\n", style(BOLD[1])),
            Event::Start(Tag::Item) => "• ".to_owned(),
            Event::SoftBreak
            | Event::HardBreak
            | Event::End(TagEnd::Item | TagEnd::List(_) | TagEnd::HtmlBlock) => "\n".to_owned(),
            Event::End(TagEnd::Paragraph) => "\n\n".to_owned(),
            _ => continue,
        };
        for line in piece.split_inclusive('\n') {
            if page.ends_with('\n') && line != "\n" {
                page += indent;
            }
            page += line;
        }
    }
    regex!(r"\n{3,}").replace_all(page.trim(), "\n\n").into_owned()
}

/// Rows in aligned columns.
pub fn columns(rows: &[impl AsRef<[String]>]) -> String {
    let width = |column| {
        rows.iter().filter_map(|row| row.as_ref().get(column)).map(|cell: &String| cell.chars().count()).max()
    };
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &[String]| {
        let cells: String = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(|row| line(row.as_ref())).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn markup_goes_and_text_cannot_drive_the_terminal() {
        let report = "### Done\n\n- **Tests:** `a` &#27;[2J\n\n> Said\n\n<details><summary>Cost</summary>\n\n\
                      | Agent | Cost |\n|---|---|\n| `lead` | $1 |\n\n</details>";
        let plain = super::render(report, false);
        assert!(plain.starts_with("Done\n\n• Tests: a ") && !plain.contains('\x1b'), "{plain}");
        assert!(plain.ends_with("\n\n│ Said\n\nCost\n\nAgent  Cost\nlead   $1"), "{plain}");
        assert!(super::render(report, true).starts_with("\x1b[1mDone\x1b[22m"));
    }
}
