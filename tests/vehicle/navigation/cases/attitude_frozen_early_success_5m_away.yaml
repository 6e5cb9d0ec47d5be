vehicle: ../../../../scenarios/vehicles/kelpie.yaml
skill: pid
world: {depth: 4, current: {east: 0.17}}
mission: [{dive: 1.3}, {goto: [6, 0]}, surface]
faults: [{attitude_frozen: {at: 2}}]
