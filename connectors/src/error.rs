//! Why the operator's settings for connectors are refused.

/// No message repeats a secret.
#[derive(Debug, thiserror::Error)]
pub enum ServicesError {
    #[error(
        "expected a host with an optional port, such as api.example.com, *.example.com or 127.0.0.1:9000"
    )]
    Host,
    #[error(
        "expected a URL such as smtp://USER:PASSWORD@HOST:587 or smtps://HOST, with the password percent-encoded. \
         After smtp://, ?tls=required or ?tls=none may follow"
    )]
    SmtpUrl,
    #[error("expected a sender such as shop@example.com or Shop <shop@example.com>")]
    Sender,
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    #[error(
        "line {0}: expected a [NAME] table with `url`, and with `token`, `header` and `token`, or `user` and \
         `password`, each as quoted text"
    )]
    Syntax(usize),
    #[error("the credential {0:?} {1}")]
    Credential(String, &'static str),
}
