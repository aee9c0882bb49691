//! The three protocols against llama.cpp, with a model too small to do any work.

use std::fs;
use std::time::Duration;

use serde_json::Value;

use crate::support::*;

const SLOW: Duration = Duration::from_secs(15 * 60);

#[test]
#[ignore = "needs llama.cpp, as `tiny-model-server PORT`"]
fn each_protocol_is_understood_and_a_useless_model_s_mission_ends_by_itself() {
    let path = std::env::var_os("PATH").unwrap();
    let is_installed = std::env::split_paths(&path).any(|folder| folder.join("tiny-model-server").exists());
    assert!(is_installed, "there is no `tiny-model-server` on PATH; see .ci/rigs/model.sh");
    // Its threads spin while they wait for each other, which is very slow on a busy machine.
    let threads = ["LLAMA_ARG_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"];
    let host = threads.iter().fold(World::without_repository(), |host, name| host.env(name, "1"));
    let port = http::free_port();
    let server = Running::start(host.program("nice").args(["tiny-model-server", &port.to_string()]));
    wait_until("the server listens", || server.stderr().contains("listening on"));

    for (model, key) in [
        ("compatible/tiny", "NIGHTCREW_API_KEY"),
        ("openai/tiny", "OPENAI_API_KEY"),
        ("anthropic/tiny", "ANTHROPIC_API_KEY"),
    ] {
        // Left to itself, the model rambles until the window is full.
        let world = World::new()
            .file("README.md", "Hello\n")
            .commit()
            .env("NIGHTCREW_MODEL_OUTPUT", "32")
            .env(key, MODEL_KEY);
        let url = format!("http://127.0.0.1:{port}/v1");
        let options = ["--model", model, "--base-url", &url, "--price", "1,1", "--attempts", "1"];
        let run = world.spawn(["run", "Add a file a.txt.", "--json"].into_iter().chain(options));
        let run = run.wait_for(SLOW).exits(1);
        assert_lacks(&run.stderr, "asks the model again");
        let result = run.json();
        assert_eq!(result["state"], "with-problems");
        assert_lacks(result["message"].as_str().unwrap(), "HTTP");

        let log = world.mission(result["id"].as_str().unwrap()).join("record/conversations/lead.1.jsonl");
        let lines = fs::read_to_string(log).unwrap();
        let lines = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let replies: Vec<_> = lines.filter_map(|line| line.pointer("/message/assistant").cloned()).collect();
        println!("{model}: {} replies; {}", replies.len(), result["message"]);
        assert!(replies.len() >= 2, "{model} never took its own reply back");
        assert!(replies.iter().all(|reply| reply["text"] != "" || reply["calls"][0].is_object()));
        // Only the server can know this, so its token counts were read.
        assert!(replies[1]["usage"]["cache_read"].as_u64().unwrap() > 0, "{model}: {}", replies[1]["usage"]);
    }
}
