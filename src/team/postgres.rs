//! PostgreSQL.

use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use postgres::config::{Host, SslMode};
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::ToSql;
use postgres::{Client, Config, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::row::{COLUMNS, Cell, RECEIPT, Use, listed};
use super::views::{self, AGE, LATEST_FIRST, RECORD_VIEWS, STRENGTH};
use super::{Address, Held, SCHEMA, Server, State, Visit, address};
use crate::error::NO_THREAD;
use crate::network;

const CONNECT_TIME: Duration = Duration::from_secs(20);

/// A connection that is silent for this long is probed, and given up if that gets no answer.
const QUIET_TIME: Duration = Duration::from_secs(60);

const TIME: &str = "to_timestamp(millis / 1000::float8)";

pub(super) struct Postgres(Client);

impl Postgres {
    pub fn connect(address: &Address) -> Result<Self> {
        let config = config(address)?;
        let tls = (config.get_ssl_mode() != SslMode::Disable)
            .then(|| network::tls_client(address.option("sslrootcert").filter(|file| *file != "system")))
            .transpose()?;
        // The driver's own limit ends with the TCP handshake, and a server can fall silent after it.
        let (sender, connected) = mpsc::channel();
        let connect = move || {
            let _ = sender.send(match tls {
                Some(tls) => config.connect(MakeRustlsConnect::new(tls)),
                None => config.connect(NoTls),
            });
        };
        std::thread::Builder::new().spawn(connect).context(NO_THREAD)?;
        let client = connected.recv_timeout(CONNECT_TIME).ok().context("it did not answer in time")?;
        client.map(Self).map_err(|error| with_way_out(error.into()))
    }
}

/// The driver's errors have no public kind.
fn with_way_out(error: anyhow::Error) -> anyhow::Error {
    let message = format!("{error:#}");
    if message.ends_with("password missing") {
        anyhow!("it asks for a password; put one in the URL, or in TOKLEDGER_TEAM_PASSWORD")
    } else if error.to_string().contains("TLS") {
        anyhow!(
            "{message}; name a private authority's certificate with ?sslrootcert=FILE, or on a network that \
             you trust do without TLS, with ?sslmode=disable"
        )
    } else {
        error
    }
}

fn config(address: &Address) -> Result<Config> {
    let options = address.options.iter().filter(|(name, _)| name != "sslmode" && name != "sslrootcert");
    let options =
        options.map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC)));
    let url = format!("postgres://{}?{}", address.host, options.collect::<Vec<_>>().join("&"));
    let mut config: Config = url.parse()?;
    address.user.as_ref().map(|user| config.user(user));
    address.database.as_ref().map(|database| config.dbname(database));
    address
        .password
        .clone()
        .or_else(|| std::env::var("PGPASSWORD").ok())
        .map(|password| config.password(password));
    config.application_name("tokledger").keepalives_idle(QUIET_TIME).keepalives_interval(QUIET_TIME / 6);
    config.tcp_user_timeout(2 * QUIET_TIME);

    let is_remote = |host: &Host| matches!(host, Host::Tcp(name) if !address::is_loopback(name));
    let is_local =
        !config.get_hosts().iter().any(is_remote) && config.get_hostaddrs().iter().all(|ip| ip.is_loopback());
    config.ssl_mode(match address.option("sslmode") {
        Some("disable") => SslMode::Disable,
        None | Some("allow" | "prefer") if is_local && address.option("sslrootcert").is_none() => {
            SslMode::Disable
        }
        None | Some("allow" | "prefer" | "require" | "verify-ca" | "verify-full") => SslMode::Require,
        Some(_) => bail!("its sslmode must be verify-full or disable"),
    });
    Ok(config)
}

impl Server for Postgres {
    fn state(&mut self) -> Result<State> {
        let found = self.0.query_one(
            "SELECT to_regclass('tokledger_schema') IS NOT NULL, to_regclass('tokledger_records') IS NOT NULL,
                    current_user::text, (extract(epoch FROM clock_timestamp()) * 1000000)::bigint",
            &[],
        )?;
        let schema: Option<i32> = match found.try_get(0)? {
            true => {
                self.0.query_one("SELECT max(version)::integer FROM tokledger_schema", &[])?.try_get(0)?
            }
            false => None,
        };
        Ok(State {
            schema: schema.map(i32::unsigned_abs),
            has_table: found.try_get(1)?,
            user: found.try_get(2)?,
            now: found.try_get(3)?,
            is_replicated: false,
        })
    }

    fn create(&mut self) -> Result<()> {
        let lock = "SELECT pg_advisory_xact_lock(hashtext('tokledger_records'))";
        let mut transaction = self.0.transaction()?;
        transaction.batch_execute(lock)?;
        // Read from the catalogue's table, which shows what was committed during the wait.
        let made =
            "SELECT count(*) = 2 FROM pg_class WHERE relname IN ('tokledger_records', 'tokledger_schema')
                    AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())";
        if !transaction.query_one(made, &[])?.try_get::<_, bool>(0)? {
            transaction.batch_execute(&schema())?;
        }
        Ok(transaction.commit()?)
    }

    /// `COPY` can neither replace a row nor pass a row policy, so it fills a temporary table.
    fn write(&mut self, lines: &[u8]) -> Result<()> {
        let (names, new) =
            (listed(|_| true, str::to_owned), listed(|_| true, |name| format!("excluded.{name}")));
        let mut transaction = self.0.transaction()?;
        transaction.batch_execute(&format!(
            "CREATE TEMPORARY TABLE tokledger_batch ({}) ON COMMIT DROP",
            columns()
        ))?;
        let mut copy = transaction.copy_in("COPY tokledger_batch FROM STDIN (ENCODING 'UTF8')")?;
        lines.chunks(64 << 10).try_for_each(|chunk| copy.write_all(chunk))?;
        copy.finish()?;
        transaction.batch_execute(&format!(
            "INSERT INTO tokledger_records AS held ({names}) SELECT * FROM tokledger_batch
             ON CONFLICT (kind, pusher, key) DO UPDATE SET ({names}) = ({new})
             WHERE excluded.version >= held.version"
        ))?;
        Ok(transaction.commit()?)
    }

    fn read(&mut self, kind: &str, pusher: Option<&str>, after: i64, visit: &mut Visit) -> Result<()> {
        let mut sql =
            "SELECT pusher, key, version, claims FROM tokledger_records WHERE kind = $1 AND version > $2"
                .to_owned();
        let mut values: Vec<&dyn ToSql> = vec![&kind, &after];
        if let Some(pusher) = &pusher {
            sql += " AND pusher = $3";
            values.push(pusher);
        }
        let mut rows = self.0.query_raw(&sql, values)?;
        while let Some(row) = rows.next()? {
            let (pusher, key, version, claims) =
                (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?, row.try_get(3)?);
            visit(Held { pusher, key, version, claims })?;
        }
        Ok(())
    }
}

fn columns() -> String {
    let column = |&(name, usage, cell): &(&str, Use, Cell)| {
        let kind = match cell {
            Cell::Text(_) | Cell::Key(_) | Cell::Texts(_) => r#"text COLLATE "C""#,
            Cell::Number(_) | Cell::Count(_) => "bigint",
            Cell::Flag(_) => "boolean",
        };
        format!("{name} {kind}{}", if usage == Use::Always { " NOT NULL" } else { "" })
    };
    COLUMNS.iter().map(column).collect::<Vec<_>>().join(", ")
}

fn schema() -> String {
    let [usage, edits] = RECORD_VIEWS.map(|(kind, own)| record_view(kind, own));
    let (columns, daily) = (columns(), views::daily("(time AT TIME ZONE 'UTC')::date", "tokledger_usage"));
    format!(
        "CREATE TABLE IF NOT EXISTS tokledger_records ({columns}, PRIMARY KEY (kind, pusher, key));
         CREATE INDEX IF NOT EXISTS tokledger_records_version ON tokledger_records (pusher, version);
         CREATE OR REPLACE VIEW tokledger_usage AS {usage};
         CREATE OR REPLACE VIEW tokledger_edits AS {edits};
         CREATE OR REPLACE VIEW tokledger_daily AS {daily};
         CREATE OR REPLACE VIEW tokledger_machines AS
             SELECT machine, max({TIME}) AS last_scan, to_timestamp(max(version) / 1000000::float8) AS last_push
             FROM tokledger_records WHERE kind = '{RECEIPT}' AND machine IS NOT NULL GROUP BY machine;
         CREATE OR REPLACE VIEW tokledger_schema AS SELECT {SCHEMA} AS version;"
    )
}

fn record_view(kind: &str, own: Use) -> String {
    let figures = listed(|usage| usage == Use::Model || usage == own, str::to_owned);
    let shown = |source: &dyn Fn(&str) -> String| {
        listed(
            |usage| usage == Use::Credit,
            |name| match name {
                "millis" => TIME.replace(name, &source(name)) + " AS time",
                _ => format!("{} AS {name}", source(name)),
            },
        )
    };
    let (credit, oldest_credit) =
        (shown(&str::to_owned), shown(&|name| format!("first_value({name}) OVER oldest")));
    let (strongest, age) = (STRENGTH.map(|name| format!("{name} DESC")).join(", "), AGE.join(", "));
    let shared =
        format!("SELECT key FROM tokledger_records WHERE kind = '{kind}' GROUP BY key HAVING count(*) > 1");
    // Unless the second part is wrapped, its window keeps a query's filter out of the first as well.
    format!(
        "WITH shared AS MATERIALIZED ({shared})
         SELECT key, {credit}, {figures} FROM tokledger_records AS lone
         WHERE kind = '{kind}' AND counted AND NOT EXISTS (SELECT FROM shared WHERE shared.key = lone.key)
         UNION ALL SELECT * FROM (
             SELECT DISTINCT ON (key) key, {oldest_credit}, {figures} FROM (
                 SELECT DISTINCT ON (key, origin) * FROM tokledger_records
                 WHERE kind = '{kind}' AND origin IS NOT NULL AND key IN (SELECT key FROM shared)
                 ORDER BY key, origin, {LATEST_FIRST}) AS latest
             WHERE counted WINDOW oldest AS (PARTITION BY key ORDER BY {age})
             ORDER BY key, {strongest}, nano_usd DESC NULLS LAST, pusher) AS resolved"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_or_a_plain_word_does_without_tls() {
        let needs_tls =
            |url| config(&Address::parse(url, None).unwrap()).unwrap().get_ssl_mode() == SslMode::Require;
        for url in [
            "postgres://db.example/usage",
            "postgres://db.example/usage?sslmode=prefer",
            "postgres://localhost/usage?hostaddr=192.0.2.1",
            "postgres://127.0.0.1/usage?sslmode=require",
        ] {
            assert!(needs_tls(url), "{url}");
        }
        for url in
            ["postgres://127.0.0.1:1/usage", "postgres://[::1]", "postgres://db.example?sslmode=disable"]
        {
            assert!(!needs_tls(url), "{url}");
        }
    }
}
