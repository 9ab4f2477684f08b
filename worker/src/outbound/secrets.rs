//! Keeping secrets out of variables and messages.

/// Hiding a shorter one would garble answers in which it occurs by chance.
const SHORTEST_HIDDEN: usize = 6;
/// How many characters of an answer go into a failure's message.
const EXCERPT: usize = 500;

/// A set of secrets, each in all the spellings in which a server may repeat it.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn add<'a>(&mut self, secret: &'a str) -> &'a str {
        if secret.len() >= SHORTEST_HIDDEN {
            let quoted = serde_json::Value::from(secret).to_string();
            let in_json = &quoted[1..quoted.len() - 1];
            let in_url = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
            self.0.extend([in_json.replace('/', "\\/"), in_json.to_owned(), in_url, secret.to_owned()]);
            self.0.dedup();
        }
        secret
    }

    pub fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[hidden]"))
    }

    /// Bytes that hold no secret stay as they are, even if they are not UTF-8.
    pub fn hide_in(&self, bytes: Vec<u8>) -> Vec<u8> {
        let holds = |secret| String::from_utf8_lossy(&bytes).contains::<&String>(secret);
        if self.0.iter().any(holds) { self.hide(&String::from_utf8_lossy(&bytes)).into() } else { bytes }
    }

    /// The start of an answer, for a message. Secrets go first, as a cut could leave half of one.
    pub fn excerpt(&self, answer: &[u8]) -> String {
        excerpt(self.hide(&String::from_utf8_lossy(answer)).as_bytes())
    }
}

/// The start of an answer that holds no secret, for a message.
pub fn excerpt(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.trim_ascii()).chars().take(EXCERPT).collect()
}
