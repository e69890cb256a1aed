//! Enough of OpenAI's Chat Completions for Cline, on loopback. It counts the requests that it answers.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

/// Ends a run that the gate has failed to stop.
const MAX_REQUESTS: usize = 30;

pub enum Reply {
    Text,
    Call(&'static str, Value),
}

pub struct MockProvider {
    pub url: String,
    requests: Arc<AtomicUsize>,
}

impl MockProvider {
    /// `script` gives the reply to the nth request, from 1. Each is billed 1,000 tokens beside its
    /// cache reads, 40 of them for reasoning.
    pub fn start(script: fn(usize) -> Reply) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let provider =
            Self { url: format!("http://{}/v1", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = Arc::clone(&provider.requests);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                // A client that hangs up has been billed all the same.
                let _ = serve(&stream, &requests, script);
            }
        });
        provider
    }

    pub fn requests(&self) -> usize {
        self.requests.load(Ordering::SeqCst)
    }
}

fn serve(mut stream: &TcpStream, requests: &AtomicUsize, script: fn(usize) -> Reply) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length =
        head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok());
    std::io::copy(&mut reader.take(length.unwrap_or(0)), &mut std::io::sink())?;
    let is_completion = head.first().is_some_and(|line| line.contains("/chat/completions"));
    let number = is_completion.then(|| requests.fetch_add(1, Ordering::SeqCst) + 1);
    let (status, body) = match number.filter(|number| *number <= MAX_REQUESTS) {
        Some(number) => ("200 OK", events(number, script(number))),
        None => ("404 Not Found", String::new()),
    };
    let headers =
        format!("Content-Type: text/event-stream\r\nContent-Length: {}\r\nConnection: close", body.len());
    write!(stream, "HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}")
}

fn events(number: usize, reply: Reply) -> String {
    let (delta, finish) = match reply {
        Reply::Text => (json!({"role": "assistant", "content": "Working on it."}), "stop"),
        Reply::Call(name, arguments) => {
            let call = json!({"index": 0, "id": format!("call_{number:012}"), "type": "function",
                "function": {"name": name, "arguments": arguments.to_string()}});
            (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
        }
    };
    let usage = json!({"prompt_tokens": 5900, "prompt_tokens_details": {"cached_tokens": 5000}, "total_tokens": 6000,
        "completion_tokens": 100, "completion_tokens_details": {"reasoning_tokens": 40}});
    let chunk = |choices: Value, usage: Value| {
        let chunk = json!({"id": format!("chatcmpl-{number}"), "object": "chat.completion.chunk", "created": 0,
            "model": "house-model", "choices": choices, "usage": usage});
        format!("data: {chunk}\n\n")
    };
    chunk(json!([{"index": 0, "delta": delta}]), Value::Null)
        + &chunk(json!([{"index": 0, "delta": {}, "finish_reason": finish}]), Value::Null)
        + &chunk(json!([]), usage)
        + "data: [DONE]\n\n"
}
