use std::sync::Arc;

use tokio::task::JoinSet;

use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn nodes_that_open_a_new_database_together_make_it_once_and_agree_on_a_key() {
    for database in Database::both().map(Arc::new) {
        let mut nodes = JoinSet::new();
        for node in 0..8 {
            let database = database.clone();
            nodes.spawn(async move {
                let store = database.open().await.unwrap();
                store.adopt_key(&format!("key {node}")).await.unwrap()
            });
        }
        let keys = nodes.join_all().await;
        assert!(keys.iter().all(|key| key.is_some() && *key == keys[0]));
        let store = database.open().await.unwrap();
        assert_eq!(numbers(&store, "SELECT tenant FROM tenants").await, [1]);
    }
}
