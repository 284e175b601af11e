# A real formation. Copy this to every companion, and on each run: vehicle.launch.py fleet:=FILE
# Files that it names are looked for beside it.
scenario: formation_turns
# The field. Heights and the fence are measured from here.
origin: {latitude_deg: 47.397971, longitude_deg: 8.546164, altitude_m: 488}
geofence_m: 800
max_height_m: 120
# To start with one plane, list only follower_1 and add:
# virtual_leader: follower_1
aircraft:
  # An entry may also give its own vehicle, model and px4_params.
  - {name: leader, host: pi-red, link: /dev/ttyAMA0}
  - {name: follower_1, host: pi-green, link: /dev/ttyAMA0}
  - {name: follower_2, host: pi-blue, link: "udp:8888"}
