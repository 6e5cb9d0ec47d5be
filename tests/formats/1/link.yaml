format: 1
driver: ardusub
endpoint: udpin:127.0.0.1:14552
write_station_id: true
dvl: {host: 127.0.0.1, offset: [-0.15, 0.1, 0.2]}
battery: {full: 16.8, empty: 13.2}
payloads: {light: {servo: 13}}
