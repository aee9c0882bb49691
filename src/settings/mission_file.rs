//! A mission file: settings, plus a name and a goal or fixed tasks.

use std::collections::HashSet;

use serde_json::Value;

use super::layer::{Author, Layer, parse_file};
use super::problem::{Error, Problem};
use super::read::{self, Fields, Read};
use crate::domain::graph::{Graph, GraphError, Task, TaskId};

const OWN_KEYS: [&str; 3] = ["name", "goal", "tasks"];

/// It may hold neither a goal nor tasks, since the goal can also come from the command line.
#[derive(Clone, Debug, Default)]
pub struct MissionFile {
    pub name: Option<String>,
    pub goal: Option<String>,
    pub tasks: Option<Graph>,
    pub layer: Layer,
}

impl MissionFile {
    /// `file` names the file in errors. Operator-only settings are refused.
    pub fn parse(file: &str, text: &str) -> Result<Self, Error> {
        let mission = Self::read(parse_file(file, text)?).map_err(|problem| problem.in_file(file, text))?;
        match mission.cut_at_reference(text) {
            Some(line) => Err(Error::in_file(
                file,
                Some(line),
                "YAML drops all from ` #` on as a comment; put the text in quotes",
            )),
            None => Ok(mission),
        }
    }

    /// The line where a text such as `goal: Fix issue #12` was read only up to its number.
    fn cut_at_reference(&self, text: &str) -> Option<usize> {
        let tasks = self.tasks.iter().flat_map(Graph::tasks).flat_map(|task| [&task.title, &task.brief]);
        let texts: HashSet<_> = self.name.iter().chain(&self.goal).chain(tasks).map(String::as_str).collect();
        let is_cut = |line: &str| {
            let (entry, comment) = line.split_once(" #")?;
            Some(
                comment.starts_with(|c: char| c.is_ascii_digit())
                    && texts.contains(entry.split_once(": ")?.1.trim()),
            )
        };
        text.lines().position(|line| is_cut(line) == Some(true)).map(|index| index + 1)
    }

    fn read(mut document: Value) -> Read<Self> {
        let take = |key: &'static str| Some((key, document.as_object_mut()?.shift_remove(key)?));
        let own: Value = OWN_KEYS.into_iter().filter_map(take).collect();
        let fields = Fields::of(&own, &OWN_KEYS)?;
        Ok(Self {
            layer: Layer::checked(document, Author::Repository, &OWN_KEYS)?,
            name: fields.optional("name", read::text)?,
            goal: fields.optional("goal", read::text)?,
            tasks: fields.optional("tasks", graph)?,
        })
    }
}

fn graph(value: &Value) -> Read<Graph> {
    let items = value
        .as_array()
        .ok_or_else(|| read::expected("a list of tasks, each starting with `- id:`", value))?;
    let tasks = read::each(items, task)?;
    let ids: Vec<TaskId> = tasks.iter().map(|task| task.id.clone()).collect();
    Graph::try_from(tasks).map_err(|error| {
        match task_at_fault(&error).and_then(|id| ids.iter().rposition(|it| it == id)) {
            Some(position) => Problem::new(error).under(position),
            None => Problem::new(error),
        }
    })
}

fn task_at_fault(error: &GraphError) -> Option<&TaskId> {
    match error {
        GraphError::Duplicate(task)
        | GraphError::NothingToDo(task)
        | GraphError::RunAndBrief(task)
        | GraphError::LeadRole(task)
        | GraphError::UnknownNeed { task, .. } => Some(task),
        _ => None,
    }
}

fn task(value: &Value) -> Read<Task> {
    let fields = Fields::of(value, &["id", "role", "title", "brief", "run", "needs", "files"])?;
    Ok(Task {
        id: fields.required("id", task_id)?,
        role: fields.or_default("role", read::choice)?,
        title: fields.or_default("title", read::text)?,
        brief: fields.or_default("brief", read::text)?,
        run: fields.optional("run", read::shell)?,
        needs: fields.or_default("needs", read::list(task_id))?,
        files: fields.or_default("files", read::list(read::text))?,
    })
}

fn task_id(value: &Value) -> Read<TaskId> {
    TaskId::try_from(read::text(value)?).map_err(Problem::new)
}
