use std::{
    ffi::OsString,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use bytesize::ByteSize;
use clap::{Args, Subcommand};
use serde_json::{Value, json};
use tensorpen::{
    ContextBuilder, Limits,
    internal::{CacheEntry, CompileCache},
};

use crate::{
    console::{self, one_line},
    failure::Result,
    json,
    settings::{base, limit},
    target::Target,
};

/// As many digits of a hash as tell modules apart.
const SHORT_HASH: usize = 12;

#[derive(Args)]
pub struct CacheArgs {
    #[command(subcommand)]
    action: Action,

    /// Print one JSON object, also on failure
    #[arg(long, global = true)]
    pub json: bool,

    /// The folder [default: TENSORPEN_CACHE_DIR, else the user's cache folder]
    #[arg(long, value_name = "FOLDER", global = true)]
    cache_dir: Option<PathBuf>,

    /// The file with the workers' cache key [default: TENSORPEN_CACHE_KEY, else the folder's own]
    #[arg(long, value_name = "FILE", global = true)]
    cache_key_file: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Action {
    /// Show the entries, most recently used first
    List(Choice),

    /// Compile modules now, so that their first call need not
    Warm(WarmArgs),

    /// Remove entries. Running workers keep what they have in memory
    Clear(Choice),
}

#[derive(Args)]
struct Choice {
    /// Only this tenant's
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,

    /// Only those of modules whose hash starts so
    #[arg(long, value_name = "HASH", value_parser = hash_prefix)]
    module: Option<String>,
}

#[derive(Args)]
struct WarmArgs {
    /// FILE.wasm, FILE.wat, `ops`, `examples`, or `onnx` for all models
    #[arg(value_name = "MODULE", required = true)]
    modules: Vec<OsString>,

    /// Whose calls the code serves. Tenants share none
    #[arg(long = "tenant", value_name = "NAME,...", value_delimiter = ',')]
    #[arg(default_value = "default")]
    tenants: Vec<String>,

    /// Compile for deterministic contexts
    #[arg(long)]
    deterministic: bool,

    /// Set a limit, such as cache_disk or compile_timeout
    #[arg(long = "limit", value_name = "NAME=VALUE", value_parser = limit)]
    limits: Vec<(String, String)>,
}

/// An entry, and its manifest or else null.
struct Listed(CacheEntry, Value);

fn hash_prefix(text: &str) -> Result<String, &'static str> {
    let is_hex = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let prefix = is_hex.then(|| text.to_ascii_lowercase());
    prefix.ok_or("expected the first digits of a hash, as `tensorpen cache list` shows them")
}

pub fn cache(args: &CacheArgs) -> Result<()> {
    let mut settings = base()?;
    if let Some(folder) = &args.cache_dir {
        settings = settings.cache_dir(folder);
    }
    if let Some(file) = &args.cache_key_file {
        settings = settings.cache_key_file(file)?;
    }
    let entries = match &args.action {
        Action::List(choice) => choice.entries(&CompileCache::new(settings))?,
        Action::Warm(warm) => warm.run(settings)?,
        Action::Clear(choice) => {
            let cache = CompileCache::new(settings);
            let entries = choice.entries(&cache)?;
            entries.iter().try_for_each(|listed| cache.remove(&listed.0))?;
            entries
        }
    };
    let bytes: u64 = entries.iter().map(|listed| listed.0.size).sum();
    if args.json {
        let entries: Vec<_> = entries.iter().map(Listed::json).collect();
        return json::print(&json!({"entries": entries, "size": bytes}));
    }
    let noun = if entries.len() == 1 { "entry" } else { "entries" };
    let total = format!("{} {noun}, {}", entries.len(), ByteSize(bytes));
    console::to_stdout(|out| match args.action {
        Action::Clear(_) => writeln!(out, "removed {total}"),
        _ => writeln!(out, "{}{total}", table(&entries)),
    })
}

impl Choice {
    fn entries(&self, cache: &CompileCache) -> Result<Vec<Listed>> {
        let is_chosen = |listed: &Listed| {
            self.tenant.as_ref().is_none_or(|tenant| listed.text("tenant") == tenant)
                && self.module.as_ref().is_none_or(|hash| listed.text("module").starts_with(hash))
        };
        Ok(cache.entries()?.into_iter().map(Listed::new).filter(is_chosen).collect())
    }
}

impl WarmArgs {
    fn run(&self, settings: ContextBuilder) -> Result<Vec<Listed>> {
        let mut limits = Limits::default();
        self.limits.iter().try_for_each(|(name, value)| limits.set(name, value))?;
        let settings = settings.limits(limits).deterministic(self.deterministic);
        let (context, cache) = (settings.clone().build()?, CompileCache::new(settings));
        let modules = self.modules.iter().map(|module| Target::parse(module).module(&context));
        let mut entries = Vec::new();
        for module in modules.collect::<Result<Vec<_>>>()? {
            for tenant in &self.tenants {
                entries.push(Listed::new(cache.warm(&module, Some(tenant.trim()))?));
            }
        }
        Ok(entries)
    }
}

impl Listed {
    fn new(entry: CacheEntry) -> Self {
        let manifest = entry.manifest.as_ref().and_then(|text| serde_json::from_str(text).ok());
        Self(entry, manifest.unwrap_or_default())
    }

    fn text(&self, key: &str) -> &str {
        self.1[key].as_str().unwrap_or_default()
    }

    fn json(&self) -> Value {
        let Self(entry, manifest) = self;
        let used = entry.last_used.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        json!({
            "name": entry.name.to_string(),
            "size": entry.size,
            "last_used": used.as_secs(),
            "authentic": entry.is_authentic,
            "manifest": manifest,
        })
    }

    fn row(&self) -> [String; 7] {
        let Self(entry, manifest) = self;
        let notes = [
            (manifest.is_null(), "unreadable"),
            (!manifest.is_null() && !entry.is_authentic, "foreign"),
            (manifest["build"]["settings"]["deterministic"] == "true", "deterministic"),
            (manifest["may_modify_variables"] == true, "writes variables"),
        ];
        let notes: Vec<_> = notes.iter().filter(|note| note.0).map(|note| note.1).collect();
        let names = manifest["functions"].as_array().into_iter().flatten();
        let mut names: Vec<_> = names.filter_map(Value::as_str).collect();
        if manifest["function_count"].as_u64() > Some(names.len() as u64) {
            names.push("...");
        }
        let compile_time = manifest["compile_micros"].as_u64().map(Duration::from_micros);
        [
            format!("{:.SHORT_HASH$}", self.text("module")),
            format!("{:.64}", self.text("tenant")),
            ByteSize(entry.size).to_string(),
            compile_time.map(|time| format!("{time:.1?}")).unwrap_or_default(),
            age(entry.last_used),
            notes.join(", "),
            format!("{:.80}", names.join(", ")),
        ]
        .map(|cell| one_line(&cell))
    }
}

fn age(time: SystemTime) -> String {
    let seconds = time.elapsed().unwrap_or_default().as_secs();
    let larger = [(86_400, "d"), (3600, "h"), (60, "m")].into_iter().find(|unit| seconds >= unit.0);
    let (length, unit) = larger.unwrap_or((1, "s"));
    format!("{}{unit} ago", seconds / length)
}

fn table(entries: &[Listed]) -> String {
    let header = ["MODULE", "TENANT", "SIZE", "COMPILE", "USED", "NOTES", "FUNCTIONS"];
    let header = (!entries.is_empty()).then(|| header.map(String::from));
    let rows: Vec<_> = header.into_iter().chain(entries.iter().map(Listed::row)).collect();
    console::aligned(&rows).map(|line| line + "\n").collect()
}
