//! Quotes, operators, redirections and here-documents, in one pass over the text.

use std::mem;

use super::{SimpleCommand, Word};

/// The simple commands of `text` in order, whatever joins or encloses them.
pub fn parse(text: &str) -> Vec<SimpleCommand> {
    let mut lexer = Lexer { text, ..Lexer::default() };
    while let Some(next) = lexer.rest().chars().next() {
        lexer.step(next);
    }
    lexer.end_command();
    lexer.done
}

#[derive(Default)]
struct Lexer<'a> {
    text: &'a str,
    at: usize,
    current: SimpleCommand,
    done: Vec<SimpleCommand>,
    /// For each here-document that starts on the next line, its command's position and its closing word.
    documents: Vec<(usize, String)>,
}

impl<'a> Lexer<'a> {
    fn step(&mut self, next: char) {
        if self.eat(&[" ", "\t", "\\\n"]) {
        } else if self.eat(&["\n"]) {
            self.end_command();
            self.read_documents();
        } else if next == '#' {
            self.at += self.rest().find('\n').unwrap_or(self.rest().len());
        } else if self.at_process_substitution() {
            let word = self.word();
            self.current.words.push(word);
        } else if self.eat(&["<<<"]) {
            self.current.document = Some(self.operand());
        } else if self.eat(&["<<-", "<<"]) {
            let closing = self.operand();
            self.documents.push((self.done.len(), closing));
        } else if self.eat(&["&>>", "&>", ">>", ">|", ">&", "<>", ">"]) {
            let file = self.operand();
            self.current.writes.push(file);
        } else if self.eat(&["<&", "<"]) {
            let file = self.operand();
            self.current.reads.push(file);
        } else if self.eat(&["||", "&&", "&", ";", "(", ")"]) {
            self.end_command();
        } else if self.eat(&["|&", "|"]) {
            self.end_command();
            self.current.piped = true;
        } else {
            let word = self.word();
            let is_descriptor = word.text.parse::<u8>().is_ok() && self.rest().starts_with(['<', '>']);
            if !is_descriptor {
                self.current.words.push(word);
            }
        }
    }

    fn end_command(&mut self) {
        if !(self.current.words.is_empty() && self.current.writes.is_empty() && self.current.reads.is_empty())
        {
            self.done.push(mem::take(&mut self.current));
        }
    }

    fn read_documents(&mut self) {
        for (command, closing) in mem::take(&mut self.documents) {
            let mut document = String::new();
            for line in self.rest().split_inclusive('\n') {
                self.at += line.len();
                if line.trim() == closing {
                    break;
                }
                document.push_str(line);
            }
            if let Some(command) = self.done.get_mut(command) {
                command.document = Some(document);
            }
        }
    }

    fn operand(&mut self) -> String {
        while self.eat(&[" ", "\t"]) {}
        self.word().text
    }

    fn word(&mut self) -> Word {
        let start = self.at;
        let mut text = String::new();
        let mut in_quotes = false;
        while let Some(next) = self.rest().chars().next() {
            if self.rest().starts_with("$(") || next == '`' || (!in_quotes && self.at_process_substitution())
            {
                text.push_str(self.substitution());
                continue;
            }
            if !in_quotes && " \t\n;&|<>()".contains(next) {
                break;
            }
            self.at += next.len_utf8();
            match next {
                '"' => in_quotes = !in_quotes,
                '\'' if !in_quotes => text.push_str(self.through('\'')),
                '\\' if in_quotes && !self.rest().starts_with(['$', '`', '"', '\\', '\n']) => text.push(next),
                '\\' => text.extend(self.advance().filter(|escaped| *escaped != '\n')),
                _ => text.push(next),
            }
        }
        Word { text, span: start..self.at }
    }

    /// Records the substitution that starts here, and returns it as written.
    fn substitution(&mut self) -> &'a str {
        let start = self.at;
        let inner = if self.eat(&["`"]) { self.through('`') } else { self.parenthesised() };
        self.current.substitutions.push(inner.to_owned());
        &self.text[start..self.at]
    }

    fn parenthesised(&mut self) -> &'a str {
        self.through('(');
        let start = self.at;
        let mut depth = 1_usize;
        while let Some(next) = self.advance() {
            match next {
                '(' => depth += 1,
                ')' if depth == 1 => return &self.text[start..self.at - 1],
                ')' => depth -= 1,
                '\\' => drop(self.advance()),
                '\'' | '"' => drop(self.through(next)),
                _ => {}
            }
        }
        &self.text[start..]
    }

    /// Passes the next `closing`, and returns what came before it.
    fn through(&mut self, closing: char) -> &'a str {
        let (before, after) = self.rest().split_once(closing).unwrap_or((self.rest(), ""));
        self.at = self.text.len() - after.len();
        before
    }

    fn at_process_substitution(&self) -> bool {
        self.rest().starts_with("<(") || self.rest().starts_with(">(")
    }

    fn eat(&mut self, tokens: &[&str]) -> bool {
        let token = tokens.iter().find(|token| self.rest().starts_with(**token));
        self.at += token.map_or(0, |token| token.len());
        token.is_some()
    }

    fn advance(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|next| self.at += next.len_utf8())
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }
}
