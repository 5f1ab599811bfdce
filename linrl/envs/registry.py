"""What a config in conf/env can name as its `family`."""

FAMILIES = {
    "simplex": "linrl.envs.families.simplex:Simplex",
    "bilinear": "linrl.envs.families.bilinear:Bilinear",
    "linear_bandit": "linrl.envs.families.linear_bandit:LinearBandit",
    "block_mdp": "linrl.envs.families.block_mdp:BlockMdp",
    "bellman_closed": "linrl.envs.families.bellman_closed:BellmanClosed",
    "river_swim": "linrl.envs.families.river_swim:RiverSwim",
    "deep_sea": "linrl.envs.families.deep_sea:DeepSea",
    "combination_lock": "linrl.envs.families.combination_lock:CombinationLock",
    "table": "linrl.envs.formats.table:Table",
    "file": "linrl.envs.formats.file:File",
    "gymnasium": "linrl.envs.formats.gymnasium:Gymnasium",
}
