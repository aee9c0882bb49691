//! How the servers that speak Chat Completions differ in what they must be sent.

/// One server's departures from the plain protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    /// It sends token counts only when asked with `stream_options`. A server that needs no asking may refuse it.
    pub asks_for_usage: bool,
    /// It takes the effort as `reasoning.effort`, and not as `reasoning_effort`.
    pub nests_effort: bool,
    /// The models whose ids start with this cache nothing without a mark.
    pub marks_cache_of: Option<&'static str>,
    /// A member that every past reply must have, if only an empty one.
    pub required_member: Option<&'static str>,
    /// The members of a past reply that it refuses.
    pub refused_members: &'static [&'static str],
    /// The signature that stands for a real one on calls that another model made.
    pub foreign_signature: Option<&'static str>,
    /// It refuses call ids other than this many letters and digits.
    pub call_id_length: Option<usize>,
    /// It refuses a message of the user's directly after a tool's.
    pub needs_reply_after_results: bool,
}

impl Dialect {
    pub const PLAIN: Self = Self {
        asks_for_usage: true,
        nests_effort: false,
        marks_cache_of: None,
        required_member: None,
        refused_members: &[],
        foreign_signature: None,
        call_id_length: None,
        needs_reply_after_results: false,
    };
    pub const DEEPSEEK: Self = Self { required_member: Some("reasoning_content"), ..Self::PLAIN };
    pub const GEMINI: Self =
        Self { foreign_signature: Some("skip_thought_signature_validator"), ..Self::PLAIN };
    pub const GROQ: Self = Self { refused_members: &["reasoning_content"], ..Self::PLAIN };
    pub const MISTRAL: Self = Self {
        asks_for_usage: false,
        refused_members: &["reasoning_content", "reasoning"],
        call_id_length: Some(9),
        needs_reply_after_results: true,
        ..Self::PLAIN
    };
    pub const OPENROUTER: Self =
        Self { nests_effort: true, marks_cache_of: Some("anthropic/"), ..Self::PLAIN };
}
