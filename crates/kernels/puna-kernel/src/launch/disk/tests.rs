use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use puna_core::hal::{Driver, Function, Module, Source, Stream, StreamOptions};
use puna_core::{Device, Error, ErrorKind, Result};

use super::folder::{Folder, Key, LEAST_CHARGE};
use super::{build, build_in, location};

/// Compiles a text to many copies of itself.
#[derive(Default)]
struct Fake {
    identity: &'static str,
    rejects_binaries: bool,
    compilations: AtomicUsize,
}

struct Image(Vec<u8>);

fn image(source: &str) -> Vec<u8> {
    source.repeat(500).into_bytes()
}

// SAFETY: it has no streams, and its modules no code.
unsafe impl Driver for Fake {
    unsafe fn build(&self, source: Source<'_>) -> Result<Arc<dyn Module>> {
        match source {
            Source::Text("wrong") => Err(Error::new(ErrorKind::Compile, "wrong")),
            Source::Text(text) | Source::Native(text, _) => {
                self.compilations.fetch_add(1, Relaxed);
                Ok(Arc::new(Image(image(text))))
            }
            Source::Binary(_) if self.rejects_binaries => Err(Error::new(ErrorKind::Driver, "old")),
            Source::Binary(bytes) => Ok(Arc::new(Image(bytes.into()))),
        }
    }

    fn compiler_identity(&self) -> Result<String> {
        Ok(self.identity.into())
    }

    fn create_stream(&self, _: StreamOptions) -> Result<Box<dyn Stream>> {
        unreachable!()
    }

    fn is_peer(&self, _: &Device) -> bool {
        unreachable!()
    }

    fn longest_fill_pattern(&self) -> usize {
        unreachable!()
    }

    fn with_context(&self, _: &mut dyn FnMut()) -> Result<()> {
        unreachable!()
    }
}

// SAFETY: it has no functions and no symbols.
unsafe impl Module for Image {
    fn function(self: Arc<Self>, _: &str) -> Result<Arc<dyn Function>> {
        unreachable!()
    }

    fn binary(&self) -> Result<Vec<u8>> {
        Ok(self.0.clone())
    }
}

impl Fake {
    /// Builds the right module, and says whether that took the compiler.
    #[track_caller]
    fn compiles(&self, folder: &Path, source: &str) -> bool {
        let before = self.compilations.load(Relaxed);
        assert!(build_in(folder, self, source).unwrap().binary().unwrap() == image(source));
        self.compilations.load(Relaxed) > before
    }
}

#[track_caller]
fn compiles(folder: &Path, source: &str) -> bool {
    Fake::default().compiles(folder, source)
}

/// A folder that is private whatever the umask.
fn scratch() -> tempfile::TempDir {
    tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir().unwrap()
}

fn entry(folder: &Path, source: &str) -> PathBuf {
    folder.join(Key::new("", source).file_name())
}

fn file_count(folder: &Path) -> usize {
    fs::read_dir(folder).unwrap().count()
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// Runs `test` again, after the shell commands of `setup`, in a process where `is_child` holds.
fn child(test: &str, setup: &str, variables: &[(&str, &Path)]) -> Child {
    let name = format!("{}::{test}", module_path!().split_once("::").unwrap().1);
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{setup}\nexec \"$0\" --exact {name}")]);
    command.arg(std::env::current_exe().unwrap()).env("DISK_TEST_CHILD", "1");
    command.envs(variables.iter().copied()).stdout(Stdio::piped()).spawn().unwrap()
}

fn is_child() -> bool {
    std::env::var_os("DISK_TEST_CHILD").is_some()
}

#[track_caller]
fn assert_passes(child: Child) {
    let output = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(output.contains("ok. 1 passed"), "{output}");
}

fn build_and_check(source: &str) {
    assert!(build(&Fake::default(), source).unwrap().binary().unwrap() == image(source));
}

#[test]
fn a_source_is_compiled_once_for_each_compiler() {
    let root = scratch();
    let folder = root.path().join("not/there/yet");
    let newer = Fake { identity: "a", ..Fake::default() };
    for is_first in [true, false] {
        assert_eq!(compiles(&folder, "ab"), is_first);
        assert_eq!(compiles(&folder, "b"), is_first);
        assert_eq!(newer.compiles(&folder, "b"), is_first);
    }
    assert_eq!(fs::metadata(&folder).unwrap().mode() & 0o077, 0);
    assert_eq!(fs::metadata(entry(&folder, "b")).unwrap().mode() & 0o077, 0);

    let error = build_in(&folder, &newer, "wrong").err().unwrap();
    assert_eq!((error.kind(), file_count(&folder)), (ErrorKind::Compile, 3));
}

#[test]
fn a_damaged_entry_is_compiled_again_and_replaced() {
    let root = scratch();
    let (folder, path) = (root.path(), entry(root.path(), "a"));
    assert!(compiles(folder, "a") && compiles(folder, "b"));
    let good = fs::read(&path).unwrap();
    let mut damaged = vec![fs::read(entry(folder, "b")).unwrap(), [&good[..], b"a"].concat()];
    for at in [0, 31, 32, 33, good.len() - 1] {
        let mut flipped = good.clone();
        flipped[at] ^= 1;
        damaged.extend([flipped, good[..at].to_vec()]);
    }
    for bytes in damaged {
        fs::write(&path, bytes).unwrap();
        assert!(compiles(folder, "a") && !compiles(folder, "a"));
    }
    assert!(Fake { rejects_binaries: true, ..Fake::default() }.compiles(folder, "a"));
}

#[test]
fn only_a_plain_file_is_an_entry() {
    let root = scratch();
    let (folder, path, moved) = (root.path(), entry(root.path(), "a"), root.path().join("moved"));
    assert!(compiles(folder, "a"));
    fs::rename(&path, &moved).unwrap();
    symlink(&moved, &path).unwrap();
    assert!(compiles(folder, "a") && !compiles(folder, "a"));

    fs::remove_file(&path).unwrap();
    assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
    assert!(compiles(folder, "a") && !compiles(folder, "a"));

    fs::remove_file(&path).unwrap();
    fs::create_dir(&path).unwrap();
    assert!(compiles(folder, "a") && compiles(folder, "a"));
    assert_eq!(file_count(folder), 2);
}

#[test]
fn what_another_user_could_have_written_is_not_loaded() {
    let root = scratch();
    let folder = root.path();
    assert!(compiles(folder, "a"));
    for mode in [0o620, 0o602] {
        set_mode(&entry(folder, "a"), mode);
        assert!(compiles(folder, "a") && !compiles(folder, "a"));

        set_mode(folder, mode | 0o1100);
        assert!(compiles(folder, "a") && compiles(folder, "b"));
        set_mode(folder, 0o755);
        assert!(!compiles(folder, "a") && file_count(folder) == 1);
    }
    let mut as_another = Folder::open(folder).unwrap();
    as_another.user += 1;
    let error = as_another.load(&Key::new("", "a")).unwrap_err();
    assert_eq!(error.to_string(), "another user owns it");
}

/// Runs `work` on a thread that modes bind, even if the tests run as root.
#[cfg(target_os = "linux")]
fn unprivileged(work: impl FnOnce() + Send) {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            if rustix::process::geteuid().is_root() {
                rustix::thread::set_thread_uid(rustix::process::Uid::from_raw(65534)).unwrap();
            }
            work();
        });
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_read_only_folder_serves_what_it_has_and_a_foreign_one_nothing() {
    unprivileged(|| {
        let root = scratch();
        let folder = root.path();
        assert!(compiles(folder, "a"));
        set_mode(folder, 0o500);
        assert!(!compiles(folder, "a") && compiles(folder, "b") && compiles(folder, "b"));
        assert!(compiles(&folder.join("cannot be made"), "a"));
        assert!(compiles(&entry(folder, "a"), "a"));
        set_mode(folder, 0o700);
        assert_eq!(file_count(folder), 1);

        let error = Folder::open(Path::new("/")).err().unwrap();
        assert_eq!(error.to_string(), "another user owns it");
    });
}

#[test]
fn a_full_disk_leaves_nothing_behind() {
    if is_child() {
        return build_and_check("more than one block");
    }
    let root = scratch();
    // A limit on file size fails a write halfway, as a full disk does.
    let (setup, variables) = ("trap '' XFSZ; ulimit -f 1", [("PUNA_CACHE_DIR", root.path())]);
    assert_passes(child("a_full_disk_leaves_nothing_behind", setup, &variables));
    assert_eq!(file_count(root.path()), 0);
}

#[test]
fn processes_share_a_folder() {
    let sources = || (0..40).map(|number| format!("kernel {number}"));
    if is_child() {
        return sources().chain(sources()).for_each(|source| build_and_check(&source));
    }
    let root = scratch();
    let folder = root.path().join("new");
    let start = |_| child("processes_share_a_folder", "", &[("PUNA_CACHE_DIR", &folder)]);
    [(); 6].map(start).into_iter().for_each(assert_passes);
    assert_eq!(file_count(&folder), 40);
    assert!(sources().all(|source| !compiles(&folder, &source)));
}

#[test]
fn the_least_recently_used_entries_make_room() {
    let root = scratch();
    let mut folder = Folder::open(root.path()).unwrap();
    folder.most_bytes = 3 * LEAST_CHARGE;
    let (key, bystander) = (|source| Key::new("", source), root.path().join("notes"));
    File::create(&bystander).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    for (second, source) in (1..).zip(["a", "b", "c"]) {
        folder.store(&key(source), b"code").unwrap();
        let file = File::open(entry(root.path(), source)).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(second)).unwrap();
    }
    let present = || ["a", "b", "c", "d", "e"].map(|source| entry(root.path(), source).exists());

    folder.load(&key("a")).unwrap();
    folder.store(&key("d"), b"code").unwrap();
    assert_eq!(present(), [true, false, true, true, false]);
    folder.store(&key("e"), &vec![0; 3 * LEAST_CHARGE as usize]).unwrap_err();
    assert_eq!(present(), [true, false, true, true, false]);
    folder.store(&key("e"), &vec![0; 2 * LEAST_CHARGE as usize]).unwrap();
    assert_eq!(present(), [false, false, false, false, true]);
    assert!(bystander.exists());
}

#[test]
fn the_variable_names_a_folder_or_turns_the_cache_off() {
    if is_child() {
        return build_and_check("a");
    }
    let (root, test) = (scratch(), "the_variable_names_a_folder_or_turns_the_cache_off");
    for (setting, count) in [("off", 0), ("", 1)] {
        let variables = [("PUNA_CACHE_DIR", Path::new(setting)), ("XDG_CACHE_HOME", root.path())];
        assert_passes(child(test, "", &variables));
        assert_eq!(file_count(root.path()), count);
    }
    assert!(!compiles(&root.path().join("puna"), "a"));

    for setting in ["0", "false", "some/folder"] {
        let error = location(setting.as_ref()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArgument);
        assert!([setting, "absolute", "`off`"].iter().all(|word| error.message().contains(word)));
    }
}
