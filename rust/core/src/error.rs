//! What can go wrong in the crate.

/// The reason that a call gave no result.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// An argument is outside what is allowed. The text names it.
    #[error("{0}")]
    Invalid(String),
    /// An integration left the finite numbers.
    #[error("{0}")]
    Diverged(String),
    /// The caller asked the run to stop.
    #[error("the run was cancelled")]
    Cancelled,
}

/// A value, or the reason that there is none.
pub type Result<T> = std::result::Result<T, Error>;

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;
