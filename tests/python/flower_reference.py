"""usage: flower_reference.py OUT

Runs flower_apps in Flower's own simulation, and pickles each strategy's Result or History.
"""

import os
import pickle
import sys
import time
from pathlib import Path

os.environ.update(
    FLWR_TELEMETRY_ENABLED="0",
    FLWR_DISABLE_UPDATE_CHECK="1",
    RAY_USAGE_STATS_ENABLED="0",
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # On any system, this keeps Ray on loopback.
)

import flower_apps as apps
import ray._private.node
from flwr.clientapp import ClientApp
from flwr.server import ServerConfig
from flwr.server.compat import start_grid
from flwr.serverapp import ServerApp
from flwr.simulation import run_simulation

# This process of Ray's asks cloud metadata services where it runs, even with usage reports off.
assert hasattr(ray._private.node.Node, "start_api_server")
ray._private.node.Node.start_api_server = lambda *_, **__: None

server_app = ServerApp()
results = {}


@server_app.main()
def main(grid, context):
    while len(list(grid.get_node_ids())) < apps.NODES:
        time.sleep(0.05)
    for name in apps.SETTINGS:
        strategy, arguments = apps.message_strategy(name)
        results["message", name] = strategy.start(grid, num_rounds=apps.ROUNDS, **arguments)
        results["legacy", name] = start_grid(
            grid=grid, strategy=apps.legacy_strategy(name), config=ServerConfig(apps.ROUNDS)
        )


def either_app(message, context, _):
    """Lets one start of Ray serve both apps."""
    is_legacy = "settings" not in message.content
    return (apps.legacy_app if is_legacy else apps.message_app)(message, context)


run_simulation(
    server_app,
    ClientApp(client_fn=apps.client_fn, mods=[either_app]),
    apps.NODES,
    backend_config={
        "client_resources": {"num_cpus": 1, "num_gpus": 0},
        "init_args": {
            "address": "local",
            "num_cpus": 1,
            "include_dashboard": False,
            "object_store_memory": 100 << 20,
        },
    },
)
Path(sys.argv[1]).write_bytes(pickle.dumps(results))
