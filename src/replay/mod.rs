//! Plays a mission's recorded model replies into a new mission, whose tools are real.

mod compare;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

pub use self::compare::{Comparison, compare};
use crate::agent::Line;
use crate::domain::event::{Entry, Event, Millis};
use crate::domain::session::{Agent, Session};
use crate::domain::spec::MissionSpec;
use crate::domain::state::{Progress, State};
use crate::journal::{self, Record, Tail};
use crate::mission::{Mission, Models};
use crate::model::{Failure, FailureKind, Message, ModelChain, RecordedReply};

const POLL: Duration = Duration::from_millis(10);
/// How long to wait for an agent that has yet to start. In a replay that has diverged, it never may.
const MAX_WAIT: Millis = 5000;

/// A mission's record, read whole.
pub struct Recording {
    pub state: State,
    entries: Vec<Entry>,
    conversations: BTreeMap<Session, Vec<Line>>,
}

/// Makes agents finish in their recorded order. That order decides what each task starts from and which merge
/// conflicts, and replies that come at once would shuffle it.
pub struct Sequencer(Vec<(Session, CancellationToken)>);

impl Recording {
    pub fn load(record: &Record) -> Result<Self, journal::Error> {
        let (entries, state) = record.load()?;
        let mut conversations = BTreeMap::new();
        for session in state.sessions.keys() {
            // A codemod has none.
            let path = record.conversation(session);
            if path.exists() {
                conversations.insert(session.clone(), Tail::open(&path)?.rest()?);
            }
        }
        Ok(Self { state, entries, conversations })
    }

    /// As it was at the start: a later job may have moved the base.
    pub fn spec(&self) -> &MissionSpec {
        match self.entries.first().map(|entry| &entry.event) {
            Some(Event::Started { spec, .. }) => spec,
            _ => &self.state.spec,
        }
    }

    /// The recorded models, if the mission had any, and the sequencer that must run beside them.
    pub fn models(&self) -> (Option<Models>, Sequencer) {
        let concluded = self.entries.iter().filter_map(|entry| match &entry.event {
            Event::Concluded { session, .. } => Some(session),
            _ => None,
        });
        let in_order = concluded.chain(self.state.open_sessions().map(|(session, _)| session));
        let turns: Vec<_> = in_order.map(|session| (session.clone(), CancellationToken::new())).collect();
        let models = self.state.options.model.as_deref().map(|name| {
            let recorded = |(session, turn): &(Session, CancellationToken)| {
                (session.clone(), ModelChain::recorded(name, self.cues(session), turn.clone()))
            };
            let unrecorded = ModelChain::recorded(name, Vec::new(), CancellationToken::new());
            Models::by_session(turns.iter().map(recorded).collect(), unrecorded)
        });
        (models, Sequencer(turns))
    }

    fn lines(&self, session: &Session) -> &[Line] {
        self.conversations.get(session).map_or(&[], Vec::as_slice)
    }

    fn cues(&self, session: &Session) -> Vec<RecordedReply> {
        let cue = |[before, line]: &[Line; 2]| {
            let answer = match (before, line) {
                (_, Line::Message(Message::Assistant(reply))) => Ok(reply.clone()),
                (Line::Message(Message::Assistant(_)), Line::Restarted(_)) => return None,
                // A restart that follows no reply was the provider's doing.
                (_, Line::Restarted(_)) => Err(Failure::new(FailureKind::Overflow, "as recorded")),
                _ => return None,
            };
            Some(RecordedReply { answer, full: matches!(before, Line::NotesAsked(_)) })
        };
        self.lines(session).array_windows().filter_map(cue).collect()
    }
}

impl Sequencer {
    pub async fn run(&self, mission: &Mission) -> Infallible {
        for (session, turn) in &self.0 {
            turn.cancel();
            while is_awaited(session, &mission.state()) {
                tokio::time::sleep(POLL).await;
            }
        }
        std::future::pending().await
    }
}

fn is_awaited(session: &Session, state: &State) -> bool {
    match (state.sessions.get(session), &session.agent) {
        (Some(record), _) if record.outcome.is_none() => true,
        // Finished tasks that wait together are merged in the plan's order, not in the order they came.
        (Some(_), Agent::Task(id)) if !matches!(state.progress.get(id), Some(Progress::Ready(_))) => false,
        (Some(_), Agent::Task(_)) | (None, _) => journal::now().saturating_sub(state.updated) < MAX_WAIT,
        (Some(_), _) => false,
    }
}
