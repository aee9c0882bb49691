//! Append-only files of JSON lines. A line counts once its newline is written, so one that a
//! crash or a full disk left incomplete is dropped.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Error;
use crate::text::redact::Redactor;

/// Writes reach the kernel at once, so they outlive the process; they are not synced to the disk.
#[derive(Debug)]
pub struct Appender {
    path: PathBuf,
    file: File,
    /// The end of the last whole line.
    length: u64,
}

/// Reads whole lines, and goes on where it stopped when the file has grown.
#[derive(Debug)]
pub struct Tail {
    path: PathBuf,
    reader: BufReader<File>,
    length: u64,
    lines: usize,
}

impl Appender {
    /// Opens or creates `path`, cut to at most its first `max_lines` whole lines.
    pub fn open(path: &Path, max_lines: Option<usize>) -> Result<Self, Error> {
        let unwritable = |source| Error::Write { path: path.to_owned(), source };
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(unwritable)?;
        let file = File::options().create(true).append(true).open(path).map_err(unwritable)?;
        let mut tail = Tail::open(path)?;
        while max_lines.is_none_or(|max_lines| tail.lines < max_lines) && tail.next_bytes()?.is_some() {}
        file.set_len(tail.length).map_err(unwritable)?;
        Ok(Self { path: path.to_owned(), file, length: tail.length })
    }

    pub fn append(&mut self, value: &impl Serialize) -> Result<(), Error> {
        let line = serde_json::to_vec(value).map_err(|error| self.unwritable(error))?;
        self.write(line).map_err(|error| self.unwritable(error))
    }

    /// Appends `value` with its secrets taken out, and returns it as a reader will find it.
    pub fn append_redacted<T: Serialize + DeserializeOwned>(
        &mut self,
        value: T,
        redactor: &Redactor,
    ) -> Result<T, Error> {
        let line = serde_json::to_vec(&value).map_err(|error| self.unwritable(error))?;
        if !redactor.suspects(&line) {
            return self.write(line).map(|()| value).map_err(|error| self.unwritable(error));
        }
        let redacted = serde_json::to_value(value).and_then(|mut json| {
            redactor.apply_to_json(&mut json);
            serde_json::from_value(json)
        });
        let value = redacted.map_err(|error| self.unwritable(error))?;
        self.append(&value).map(|()| value)
    }

    fn unwritable(&self, source: impl Into<io::Error>) -> Error {
        Error::Write { path: self.path.clone(), source: source.into() }
    }

    fn write(&mut self, mut line: Vec<u8>) -> io::Result<()> {
        line.push(b'\n');
        if let Err(error) = self.file.write_all(&line) {
            // Half a line would spoil the next one.
            self.file.set_len(self.length)?;
            return Err(error);
        }
        self.length += line.len() as u64;
        Ok(())
    }
}

impl Tail {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let file = File::open(path).map_err(|source| Error::Read { path: path.to_owned(), source })?;
        Ok(Self { path: path.to_owned(), reader: BufReader::new(file), length: 0, lines: 0 })
    }

    pub fn next_line<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Error> {
        let Some(line) = self.next_bytes()? else { return Ok(None) };
        let damaged = |source| Error::Damaged { path: self.path.clone(), line: self.lines, source };
        serde_json::from_slice(&line).map(Some).map_err(damaged)
    }

    /// All the whole lines not read yet.
    pub fn rest<T: DeserializeOwned>(&mut self) -> Result<Vec<T>, Error> {
        std::iter::from_fn(|| self.next_line().transpose()).collect()
    }

    fn next_bytes(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let unreadable = |source| Error::Read { path: self.path.clone(), source };
        let mut line = Vec::new();
        self.reader.read_until(b'\n', &mut line).map_err(unreadable)?;
        if !line.ends_with(b"\n") {
            self.reader.seek(io::SeekFrom::Start(self.length)).map_err(unreadable)?;
            return Ok(None);
        }
        self.length += line.len() as u64;
        self.lines += 1;
        Ok(Some(line))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_damaged_line_is_named() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "1\n{oops\n3\n").unwrap();
        let error = Tail::open(file.path()).unwrap().rest::<u32>().unwrap_err();
        assert!(matches!(error, Error::Damaged { line: 2, .. }), "{error}");
    }

    #[test]
    fn a_reader_waits_for_the_rest_of_a_line() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(b"1\n2").unwrap();
        let mut tail = Tail::open(file.path()).unwrap();
        assert_eq!(tail.rest::<u32>().unwrap(), [1]);
        file.write_all(b"3\n").unwrap();
        assert_eq!(tail.rest::<u32>().unwrap(), [23]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..crate::text::testing::seeded() })]

        #[test]
        fn a_file_cut_anywhere_keeps_its_whole_lines_and_takes_more(texts: Vec<String>, cut: prop::sample::Index) {
            let file = tempfile::NamedTempFile::new().unwrap();
            let mut appender = Appender::open(file.path(), None).unwrap();
            texts.iter().try_for_each(|text| appender.append(text)).unwrap();
            let bytes = fs::read(&file).unwrap();
            let torn = &bytes[..cut.index(bytes.len() + 1)];
            fs::write(&file, torn).unwrap();

            Appender::open(file.path(), None).unwrap().append(&"more").unwrap();

            let whole = torn.iter().filter(|&&byte| byte == b'\n').count();
            let expected = [&texts[..whole], &["more".to_owned()]].concat();
            prop_assert_eq!(Tail::open(file.path()).unwrap().rest::<String>().unwrap(), expected);
        }
    }
}
