//! A real Gitea on loopback with one private repository, for any test that needs a forge.

use std::ffi::OsStr;
use std::fs;
use std::net::TcpStream;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::http::free_port;
use crate::support::*;

/// Gitea refuses to run as root.
const NOBODY: u32 = 65534;

/// `acme` owns the repository. `crew`, the account that jobs use, and the person `ann` have write access.
pub struct Gitea {
    _server: Running,
    folder: TempDir,
    port: u16,
    acme: String,
    crew: String,
    ann: String,
}

impl Gitea {
    /// Starts the server, and pushes `world`'s `main` to it as the remote `origin`, logged in as `ann`.
    pub fn serving(world: &World) -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        let home = folder.path();
        install(home, port);
        let run = |arguments: &str| Run::of(gitea(home).args(arguments.split(' '))).ok().stdout;
        run("migrate");
        let [acme, crew, ann] = ["acme", "crew", "ann"].map(|user| {
            let said = run(&format!(
                "admin user create --username {user} --email {user}@example.test --password dummy-password \
                 --must-change-password=false --access-token --access-token-scopes all"
            ));
            said.split_whitespace().rfind(|word| word.len() == 40).unwrap().to_owned()
        });
        let server = Running::start(gitea(home).arg("web"));
        wait_until("Gitea listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());

        let this = Self { _server: server, folder, port, acme, crew, ann };
        this.request(&this.acme, "POST", "user/repos", &json!({"name": "shop", "private": true}));
        let access = json!({"permission": "write"});
        for user in ["crew", "ann"] {
            this.as_owner("PUT", &format!("repos/{REPOSITORY}/collaborators/{user}"), &access);
        }
        world.git(["remote", "add", "origin", &this.url_with_login()]);
        world.git(["push", "--quiet", "origin", "main"]);
        wait_until("Gitea has taken the push in", || this.get("")["empty"] == false);
        this
    }

    /// A new machine with a shallow clone of `main` that holds no login, as a checkout step leaves it.
    pub fn machine(&self) -> World {
        let world = World::without_repository();
        world.git(["clone", "--quiet", "--depth=1", &self.url_with_login(), "."]);
        world.git([
            "remote",
            "set-url",
            "origin",
            &format!("http://127.0.0.1:{}/{REPOSITORY}.git", self.port),
        ]);
        world
    }

    /// The repository's address for git, logged in as `ann`.
    pub fn url_with_login(&self) -> String {
        format!("http://ann:{}@127.0.0.1:{}/{REPOSITORY}.git", self.ann, self.port)
    }

    /// nightcrew as a job for this event, to give to [`Run::of`] or [`Running::start`].
    pub fn job(
        &self,
        world: &World,
        event: &str,
        payload: &Value,
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Command {
        let api = format!("http://127.0.0.1:{}/api/v1", self.port);
        let mut command = world.as_job(world.command(arguments), &api, &self.crew, event, payload);
        command.env("GITEA_ACTIONS", "true");
        command
    }

    #[track_caller]
    pub fn get(&self, route: &str) -> Value {
        self.send("GET", route, &Value::Null)
    }

    /// A request by `ann` to `route` below the repository. It must succeed.
    #[track_caller]
    pub fn send(&self, method: &str, route: &str, body: &Value) -> Value {
        self.request(&self.ann, method, &format!("repos/{REPOSITORY}/{route}"), body)
    }

    #[track_caller]
    pub fn as_owner(&self, method: &str, route: &str, body: &Value) -> Value {
        self.request(&self.acme, method, route, body)
    }

    /// Makes an SSH key with which `crew` signs, and returns its private half.
    pub fn signing_key(&self, world: &World) -> String {
        Run::of(world.program("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", "../key"])).ok();
        self.request(
            &self.crew,
            "POST",
            "user/keys",
            &json!({"title": "signing", "key": world.read("../key.pub")}),
        );
        // Gitea trusts a key once its owner has proved it, which only its web pages offer.
        let prove = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('update public_key set verified = 1'); db.commit()";
        Run::of(world.program("python3").args(["-c", prove]).arg(self.folder.path().join("gitea.db"))).ok();
        world.read("../key")
    }

    #[track_caller]
    fn request(&self, token: &str, method: &str, route: &str, body: &Value) -> Value {
        let mut curl = Command::new("curl");
        curl.args(["--disable", "--silent", "--fail-with-body", "--noproxy", "*", "--request", method]);
        curl.args(["--header", &format!("Authorization: token {token}"), "--json", &body.to_string()]);
        let answer = Run::of(curl.arg(format!("http://127.0.0.1:{}/api/v1/{route}", self.port))).ok();
        serde_json::from_str(&answer.stdout).unwrap_or_default()
    }
}

/// Puts the program and its settings where an unprivileged user can reach them.
fn install(home: &Path, port: u16) {
    let path = std::env::var_os("PATH").unwrap();
    let found = std::env::split_paths(&path).find_map(|folder| folder.join("gitea").canonicalize().ok());
    let (program, copy) = (found.expect("gitea is on PATH"), home.join("gitea"));
    fs::hard_link(&program, &copy).unwrap_or_else(|_| {
        // A file that this process had open for writing could be inherited by another test's child, and be busy.
        Run::of(Command::new("cp").args([&program, &copy])).ok();
    });
    let settings = format!(
        "WORK_PATH = {home}\n\
         [server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\n\
         SSH_CREATE_AUTHORIZED_KEYS_FILE = false\nOFFLINE_MODE = true\n\
         [database]\nDB_TYPE = sqlite3\nPATH = {home}/gitea.db\nSQLITE_TIMEOUT = 60000\nSQLITE_JOURNAL_MODE = WAL\n\
         [security]\nINSTALL_LOCK = true\n[cron.update_checker]\nENABLED = false\n[log]\nLEVEL = Warn\n[log.console]\nSTDERR = true\n",
        home = home.display()
    );
    fs::write(home.join("app.ini"), settings).unwrap();
    if is_root() {
        for path in [home, &home.join("app.ini")] {
            chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
    }
}

fn gitea(home: &Path) -> Command {
    let mut command = Command::new(home.join("gitea"));
    command.current_dir(home).env_clear().env("HOME", home).env("PATH", std::env::var_os("PATH").unwrap());
    command.arg("--config").arg(home.join("app.ini"));
    if is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}
