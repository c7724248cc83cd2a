"""Cart-poles: alone, in pairs that fight, and as Gymnasium defines one."""
