//! Tasks and the order between them. A [`Graph`] is valid by construction, wherever it was read from.

use std::collections::{BTreeSet, HashMap};

use derive_more::Display;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub const MAX_TASKS: usize = 1000;

/// A task's name. It is safe in a file name, a ref name and an HTTP header.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct TaskId(String);

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Display, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[display("{}", self.name())]
pub enum Role {
    Lead,
    Backend,
    Frontend,
    Database,
    Devops,
    Docs,
    #[default]
    Fullstack,
    Qa,
    Integrator,
    Reviewer,
    Setup,
}

/// One piece of work: an agent's, or a codemod's when `run` is set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    pub id: TaskId,
    #[serde(default)]
    pub role: Role,
    #[serde(default)]
    pub title: String,
    #[serde(default)]
    pub brief: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    #[serde(default)]
    pub needs: Vec<TaskId>,
    /// The paths, folders or globs that the task expects to change.
    #[serde(default)]
    pub files: Vec<String>,
}

/// At least one task, with distinct ids and no cycle.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Task>", into = "Vec<Task>")]
pub struct Graph {
    tasks: Vec<Task>,
    index: HashMap<TaskId, usize>,
    /// For each task, all those that wait for it, directly or not.
    descendants: Vec<BTreeSet<usize>>,
    /// For each task, the number of tasks on the longest path that starts there.
    depths: Vec<usize>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum GraphError {
    #[error(
        "the task id {0:?} is not valid; use 1 to 64 letters, digits, `-` and `_`, starting with a letter or digit"
    )]
    BadId(String),
    #[error("there are no tasks; list at least one")]
    Empty,
    #[error("there are {0} tasks; at most {MAX_TASKS} are allowed, so split the mission")]
    TooMany(usize),
    #[error("two tasks have the id `{0}` (case is ignored); rename one")]
    Duplicate(TaskId),
    #[error("task `{0}` says nothing to do; give it a `brief`")]
    NothingToDo(TaskId),
    #[error("task `{0}` has both `run` and `brief`; keep `run` for a command or `brief` for an agent")]
    RunAndBrief(TaskId),
    #[error("task `{0}` has the role `lead` or `setup`, and those do no tasks; choose another role")]
    LeadRole(TaskId),
    #[error("task `{task}` needs `{need}`, which is not a task; add it or correct the name")]
    UnknownNeed { task: TaskId, need: TaskId },
    #[error("the tasks form a cycle: {0}; remove one of these `needs`")]
    Cycle(String),
}

impl TryFrom<Vec<Task>> for Graph {
    type Error = GraphError;

    fn try_from(tasks: Vec<Task>) -> Result<Self, GraphError> {
        let index = index_of(&tasks)?;
        let position = |task: &Task, need: &TaskId| {
            let unknown = || GraphError::UnknownNeed { task: task.id.clone(), need: need.clone() };
            index.get(need).copied().ok_or_else(unknown)
        };
        let needs = tasks
            .iter()
            .map(|task| task.needs.iter().map(|need| position(task, need)).collect())
            .collect::<Result<Vec<Vec<usize>>, _>>()?;
        let order = needs_first(&needs)
            .map_err(|cycle| GraphError::Cycle(cycle.iter().map(|&i| &tasks[i].id).join(" -> ")))?;

        let mut descendants = vec![BTreeSet::new(); tasks.len()];
        let mut depths = vec![1; tasks.len()];
        for &task in order.iter().rev() {
            let below = descendants[task].clone();
            for &need in &needs[task] {
                descendants[need].extend(below.iter().copied().chain([task]));
                depths[need] = depths[need].max(depths[task] + 1);
            }
        }
        Ok(Self { tasks, index, descendants, depths })
    }
}

impl Graph {
    /// In the order they were listed.
    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    pub fn task(&self, id: &TaskId) -> Option<&Task> {
        self.index.get(id).map(|&i| &self.tasks[i])
    }

    /// Every task that waits for `id`, directly or not.
    pub fn dependants(&self, id: &TaskId) -> impl Iterator<Item = &Task> {
        self.index.get(id).into_iter().flat_map(|&i| &self.descendants[i]).map(|&i| &self.tasks[i])
    }

    /// The number of tasks on the longest path that starts at `id`.
    pub fn remaining_path(&self, id: &TaskId) -> usize {
        self.index.get(id).map_or(0, |&i| self.depths[i])
    }

    /// The most tasks that could ever run at once.
    ///
    /// By Dilworth's theorem that is the fewest chains covering the graph: one per task, less a
    /// maximum matching of tasks to their descendants.
    pub fn width(&self) -> usize {
        let count = self.tasks.len();
        let mut matched = vec![None; count];
        count - (0..count).filter(|&task| self.augment(task, &mut vec![false; count], &mut matched)).count()
    }

    fn augment(&self, task: usize, seen: &mut [bool], matched: &mut [Option<usize>]) -> bool {
        self.descendants[task].iter().any(|&later| {
            let free = !std::mem::replace(&mut seen[later], true)
                && matched[later].is_none_or(|other| self.augment(other, seen, matched));
            if free {
                matched[later] = Some(task);
            }
            free
        })
    }
}

impl Task {
    /// The title, or the id where there is none.
    pub fn label(&self) -> &str {
        if self.title.trim().is_empty() { self.id.as_str() } else { &self.title }
    }

    fn check(&self) -> Result<(), GraphError> {
        let blank = |text: &str| text.trim().is_empty();
        let fault = match &self.run {
            Some(_) if !blank(&self.brief) => GraphError::RunAndBrief,
            Some(command) if blank(command) => GraphError::NothingToDo,
            None if blank(&self.brief) && blank(&self.title) => GraphError::NothingToDo,
            _ if matches!(self.role, Role::Lead | Role::Setup) => GraphError::LeadRole,
            _ => return Ok(()),
        };
        Err(fault(self.id.clone()))
    }
}

impl Role {
    pub const ALL: [Self; 11] = [
        Self::Lead,
        Self::Backend,
        Self::Frontend,
        Self::Database,
        Self::Devops,
        Self::Docs,
        Self::Fullstack,
        Self::Qa,
        Self::Integrator,
        Self::Reviewer,
        Self::Setup,
    ];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Lead => "lead",
            Self::Setup => "setup",
            Self::Backend => "backend",
            Self::Frontend => "frontend",
            Self::Database => "database",
            Self::Devops => "devops",
            Self::Docs => "docs",
            Self::Fullstack => "fullstack",
            Self::Qa => "qa",
            Self::Integrator => "integrator",
            Self::Reviewer => "reviewer",
        }
    }
}

impl TaskId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for TaskId {
    type Error = GraphError;

    fn try_from(id: String) -> Result<Self, GraphError> {
        let valid = id.len() <= 64
            && id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
        if valid { Ok(Self(id)) } else { Err(GraphError::BadId(id)) }
    }
}

impl From<Graph> for Vec<Task> {
    fn from(graph: Graph) -> Self {
        graph.tasks
    }
}

fn index_of(tasks: &[Task]) -> Result<HashMap<TaskId, usize>, GraphError> {
    match tasks.len() {
        0 => return Err(GraphError::Empty),
        count if count > MAX_TASKS => return Err(GraphError::TooMany(count)),
        _ => {}
    }
    // Ids name files, and some file systems ignore case.
    let mut folded = BTreeSet::new();
    for task in tasks {
        task.check()?;
        if !folded.insert(task.id.as_str().to_ascii_lowercase()) {
            return Err(GraphError::Duplicate(task.id.clone()));
        }
    }
    Ok(tasks.iter().enumerate().map(|(i, task)| (task.id.clone(), i)).collect())
}

/// An order with every task after its needs, or else a cycle.
fn needs_first(needs: &[Vec<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    let mut placed = vec![false; needs.len()];
    let mut order = Vec::new();
    for start in 0..needs.len() {
        let mut path = vec![start];
        while let Some(&task) = path.last() {
            if let Some(&need) = needs[task].iter().find(|&&need| !placed[need]) {
                if let Some(at) = path.iter().position(|&earlier| earlier == need) {
                    return Err([&path[at..], &[need]].concat());
                }
                path.push(need);
            } else {
                if !std::mem::replace(&mut placed[task], true) {
                    order.push(task);
                }
                path.pop();
            }
        }
    }
    Ok(order)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// `"a b:a c:a,b"`: each task with its needs.
    fn graph(sketch: &str) -> Result<Graph, String> {
        let task = |word: &str| {
            let (id, needs) = word.split_once(':').unwrap_or((word, ""));
            json!({"id": id, "brief": "x", "needs": needs.split_terminator(',').collect::<Vec<_>>()})
        };
        serde_json::from_value(sketch.split_whitespace().map(task).collect()).map_err(|e| e.to_string())
    }

    #[test]
    fn width_counts_tasks_of_different_depths_that_can_overlap() {
        for (sketch, width) in [
            ("a", 1),
            ("a b:a c:b", 1),
            ("a b c", 3),
            ("a b:a c:a d:b,c", 2),
            ("a b:a c:a d", 3),
            ("a b c:a,b d:c e:c", 2),
        ] {
            assert_eq!(graph(sketch).unwrap().width(), width, "{sketch}");
        }
    }

    #[test]
    fn remaining_path_follows_the_longest_chain() {
        let graph = graph("d:c a b:a c:b e:a").unwrap();
        let depths: Vec<_> = graph.tasks().iter().map(|task| graph.remaining_path(&task.id)).collect();
        assert_eq!(depths, [1, 4, 3, 2, 1]);
    }

    #[test]
    fn an_invalid_graph_names_its_fault() {
        for (sketch, message) in [
            ("", "there are no tasks"),
            ("a A", "two tasks have the id `A`"),
            ("a:z", "task `a` needs `z`"),
            ("a:a", "cycle: a -> a;"),
            ("x:a a:b b:c c:a", "cycle: a -> b -> c -> a;"),
            ("../a", "\"../a\" is not valid"),
        ] {
            let error = graph(sketch).unwrap_err();
            assert!(error.contains(message), "{sketch}: {error}");
        }
    }
}
