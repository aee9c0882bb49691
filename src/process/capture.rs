//! Reads a child's output into bounded memory.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, PipeWriter, Write};
use std::path::{Path, PathBuf};

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;

const MIB: usize = 1024 * 1024;

/// How much of each stream to capture.
#[derive(Clone, Copy, Debug)]
pub enum Capture {
    /// This many bytes: the first quarter and the last three quarters, with a line that counts the rest.
    HeadAndTail(usize),
    /// Every byte, for output that is parsed.
    Whole,
}

pub(super) struct Streams {
    pub stdout: Stream,
    pub stderr: Option<Stream>,
}

pub(super) struct Stream {
    pub pipe: Receiver,
    pub sink: Sink,
}

/// A stream carried more than its [`Capture`] allows.
pub(super) struct TooMuchOutput;

pub(super) struct Sink {
    capture: Capture,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: usize,
    spill_folder: Option<PathBuf>,
    spill: Option<(File, PathBuf)>,
}

impl Streams {
    /// Reads until both streams are closed. Nothing is lost when the future is dropped.
    pub async fn drain(&mut self) -> Result<(), TooMuchOutput> {
        match &mut self.stderr {
            Some(stderr) => tokio::try_join!(self.stdout.drain(), stderr.drain()).map(drop),
            None => self.stdout.drain().await,
        }
    }
}

impl Stream {
    pub fn open(sink: Sink) -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        Ok((Self { pipe: Receiver::from_owned_fd(reader.into())?, sink }, writer))
    }

    /// Reads once, and says whether the stream is still open.
    pub async fn read(&mut self) -> bool {
        let mut buffer = Vec::with_capacity(16 * 1024);
        let open = matches!(self.pipe.read_buf(&mut buffer).await, Ok(1..));
        self.sink.push(&buffer);
        open
    }

    async fn drain(&mut self) -> Result<(), TooMuchOutput> {
        while !self.sink.is_over_limit() {
            if !self.read().await {
                return Ok(());
            }
        }
        Err(TooMuchOutput)
    }
}

impl Sink {
    pub fn new(capture: Capture, spill_folder: Option<PathBuf>) -> Self {
        Self { capture, head: Vec::new(), tail: VecDeque::new(), total: 0, spill_folder, spill: None }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len();
        let Capture::HeadAndTail(limit) = self.capture else {
            self.head.extend_from_slice(bytes);
            return;
        };
        let (head, tail) = bytes.split_at(bytes.len().min(limit / 4 - self.head.len()));
        self.head.extend_from_slice(head);
        if self.total > limit
            && let Err(error) = self.spill(tail)
        {
            tracing::debug!("long output is not saved: {error}");
            self.spill = None;
        }
        self.tail.extend(tail);
        self.tail.drain(..(self.head.len() + self.tail.len()).saturating_sub(limit));
    }

    pub fn is_over_limit(&self) -> bool {
        match self.capture {
            Capture::HeadAndTail(_) => self.total > 64 * MIB,
            Capture::Whole => self.total > 512 * MIB,
        }
    }

    /// The captured bytes, and the file that has them all.
    pub fn finish(mut self) -> (Vec<u8>, Option<PathBuf>) {
        let omitted = self.total - self.head.len() - self.tail.len();
        if omitted > 0 {
            self.head.extend(format!("\n[{omitted} bytes left out]\n").bytes());
        }
        self.head.extend(self.tail);
        (self.head, self.spill.map(|(_, path)| path))
    }

    fn spill(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let Some(folder) = self.spill_folder.take() {
            self.spill = Some(self.start_spill(&folder)?);
        }
        self.spill.as_mut().map_or(Ok(()), |(file, _)| file.write_all(bytes))
    }

    /// The command can write to the folder, so the file is a new one with an unpredictable name.
    fn start_spill(&mut self, folder: &Path) -> io::Result<(File, PathBuf)> {
        let mut file = tempfile::Builder::new().prefix("output-").suffix(".log").tempfile_in(folder)?;
        file.write_all(&self.head)?;
        file.write_all(self.tail.make_contiguous())?;
        Ok(file.keep()?)
    }
}
