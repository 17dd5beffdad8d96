//! `tenant`, `token` and `audit`.

use anyhow::Result;
use hibernal_engine::{
    Account, AuditEntry, Label, Minted, Name, NewToken, QuotaChange, Role, Token,
};
use indicatif::HumanBytes;

use super::tenant::Args;
use crate::api::access::{CreatedTenant, NewTenant};
use crate::api::tenant::{NewZone, Tenant};
use crate::client::Connection;
use crate::{options, terminal};

#[derive(clap::Subcommand)]
pub enum TenantCommand {
    /// Show the tenant's zone, quotas and usage, and the URL for receipts
    Show,
    /// Print the zone in which waits and schedules read times, or set it
    Zone {
        /// An IANA zone, such as Europe/Berlin
        zone: Option<String>,
    },
    /// Make a tenant, and print its first token, which is an admin's. For the operator
    Create {
        name: Name,
        /// An IANA zone [default: UTC]
        #[arg(long)]
        zone: Option<String>,
        #[command(flatten)]
        quotas: QuotaArgs,
    },
    /// List tenants. For the operator
    List,
    /// Change the quotas of the tenant that --tenant names. For the operator
    Quota(QuotaArgs),
}

#[derive(clap::Args)]
pub struct QuotaArgs {
    /// Runs that have not ended
    #[arg(long, value_name = "N")]
    live_runs: Option<u32>,
    /// All that the database holds for the tenant
    #[arg(long, value_name = "MIB")]
    stored_mib: Option<u32>,
    /// To each node
    #[arg(long, value_name = "N")]
    requests_per_second: Option<u32>,
    /// From each node
    #[arg(long, value_name = "N")]
    mails_per_hour: Option<u32>,
}

impl From<QuotaArgs> for QuotaChange {
    fn from(args: QuotaArgs) -> Self {
        Self {
            live_runs: args.live_runs,
            stored_mib: args.stored_mib,
            requests_per_second: args.requests_per_second,
            mails_per_hour: args.mails_per_hour,
        }
    }
}

pub async fn tenant(
    Args {
        command,
        connection,
    }: Args<TenantCommand>,
) -> Result<()> {
    let client = connection.open_or_create().await?;
    match command {
        TenantCommand::Show => client.print(&client.get(&["tenant"]).await?, |it: Tenant| {
            show(it.account, it.receipts_url)
        }),
        TenantCommand::Zone { zone } => {
            let answer = match zone {
                Some(zone) => client.put(&["tenant"], &NewZone { zone }).await?,
                None => client.get(&["tenant"]).await?,
            };
            client.print(&answer, |it: Tenant| Ok(terminal::line(it.account.zone)?))
        }
        TenantCommand::Create { name, zone, quotas } => {
            let answer = client
                .post(
                    &["tenants"],
                    &NewTenant {
                        name,
                        zone,
                        quotas: quotas.into(),
                    },
                )
                .await?;
            client.print(&answer, |it: CreatedTenant| {
                client.note(format_args!(
                    "made tenant {}; its admin's token is shown only now",
                    it.account.name
                ));
                Ok(terminal::line(it.token)?)
            })
        }
        TenantCommand::List => {
            let all: Vec<Account> = client.list("tenants", (), usize::MAX).await?;
            client.print_list(&all, ["TENANT", "ZONE", "LIVE RUNS", "STORED"], |it| {
                [
                    it.name.to_string(),
                    it.zone.clone(),
                    live_runs(it),
                    stored(it),
                ]
            })
        }
        TenantCommand::Quota(quotas) => {
            let answer = client
                .put(&["tenant", "quotas"], &QuotaChange::from(quotas))
                .await?;
            client.print(&answer, |account| show(account, None))
        }
    }
}

fn live_runs(account: &Account) -> String {
    format!(
        "{} of {}",
        account.usage.live_runs, account.quotas.live_runs
    )
}

fn stored(account: &Account) -> String {
    let quota = HumanBytes(u64::from(account.quotas.stored_mib) << 20);
    format!(
        "{} of {quota}",
        HumanBytes(account.usage.stored_bytes.cast_unsigned())
    )
}

fn show(account: Account, receipts_url: Option<String>) -> Result<()> {
    Ok(terminal::fields([
        ("tenant", Some(account.name.to_string())),
        ("zone", Some(account.zone.clone())),
        ("live runs", Some(live_runs(&account))),
        ("stored", Some(stored(&account))),
        (
            "requests",
            Some(format!("{} a second", account.quotas.requests_per_second)),
        ),
        (
            "mails",
            Some(format!("{} an hour", account.quotas.mails_per_hour)),
        ),
        ("receipts", receipts_url),
    ])?)
}

#[derive(clap::Subcommand)]
pub enum TokenCommand {
    /// Make a token, and print it. Only its hash is stored
    Create {
        /// What it is for
        name: Label,
        #[arg(
            long = "role",
            value_name = "ROLE",
            required = true,
            ignore_case = true,
            value_delimiter = ','
        )]
        #[arg(value_parser = options::one_of::<Role>())]
        roles: Vec<Role>,
        /// How long it works [default: until it is revoked]
        #[arg(long, value_name = "DURATION")]
        expires_in: Option<String>,
    },
    /// List tokens
    List,
    /// Revoke a token
    Revoke { id: Name },
}

pub async fn token(
    Args {
        command,
        connection,
    }: Args<TokenCommand>,
) -> Result<()> {
    match command {
        TokenCommand::Create {
            name,
            roles,
            expires_in,
        } => {
            let client = connection.open_or_create().await?;
            let new = NewToken {
                name,
                roles: roles.into_iter().collect(),
                expires_in,
            };
            client.print(&client.post(&["tokens"], &new).await?, |it: Minted| {
                client.note(format_args!(
                    "made token {}, which is shown only now",
                    it.about.id
                ));
                Ok(terminal::line(it.token)?)
            })
        }
        TokenCommand::List => {
            let client = connection.open().await?;
            let all: Vec<Token> = client.list("tokens", (), usize::MAX).await?;
            client.print_list(
                &all,
                ["TOKEN", "NAME", "ROLES", "CREATED", "EXPIRES"],
                |it| {
                    [
                        it.id.to_string(),
                        it.name.to_string(),
                        Vec::from_iter(it.roles.iter().map(Role::to_string)).join(","),
                        it.created_at.to_string(),
                        it.expires_at.map(|at| at.to_string()).unwrap_or_default(),
                    ]
                },
            )
        }
        TokenCommand::Revoke { id } => {
            connection
                .open()
                .await?
                .delete(&["tokens", id.as_str()])
                .await
        }
    }
}

#[derive(clap::Args)]
pub struct AuditArgs {
    /// How many of the newest entries
    #[arg(long, default_value = "100")]
    limit: std::num::NonZero<usize>,
    #[command(flatten)]
    connection: Connection,
}

pub async fn audit(args: AuditArgs) -> Result<()> {
    let client = args.connection.open().await?;
    let entries: Vec<AuditEntry> = client.list("audit", (), args.limit.get()).await?;
    client.print_list(
        &entries,
        ["TIME", "ACTOR", "ACTION", "SUBJECT", "DETAIL"],
        |it| {
            let line = |text: &str| format!("{text:.200}").replace(['\r', '\n'], " ");
            [
                it.at.to_string(),
                line(&it.actor),
                it.action.clone(),
                it.subject.clone(),
                line(&it.detail),
            ]
        },
    )
}
