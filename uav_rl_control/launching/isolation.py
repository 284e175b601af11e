"""Keeps a simulation, which arms by itself, from reaching a real vehicle: loopback only, in a domain of its own."""

import os
import random
import shlex
import socket
from pathlib import Path

from uav_rl_control.settings.schema import InputError

# Their ports lie below Linux's ephemeral range, and they are clear of the low numbers that people choose.
_DOMAINS = range(50, 101)
_PARTICIPANTS = 64
_ANNOUNCEMENT_NS = 250_000_000  # a newcomer often misses the first answer, and by default would wait 3 s for the next
# ROS's own localhost setting still listens on every interface, and accepts a remote peer that names this host.
# This profile takes the place of config/fastdds.xml, so it repeats that file's property.
_PROFILE = f"""<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors><transport_descriptor>
    <transport_id>loopback_{{domain}}</transport_id><type>UDPv4</type>
    <maxInitialPeersRange>{_PARTICIPANTS}</maxInitialPeersRange>
    <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
  </transport_descriptor></transport_descriptors>
  <participant profile_name="loopback_{{domain}}" is_default_profile="true"><rtps>
    <userTransports><transport_id>loopback_{{domain}}</transport_id></userTransports>
    <useBuiltinTransports>false</useBuiltinTransports>
    <builtin>
      <discovery_config>
        <leaseAnnouncement><sec>0</sec><nanosec>{_ANNOUNCEMENT_NS}</nanosec></leaseAnnouncement>
      </discovery_config>
      <metatrafficUnicastLocatorList><locator/></metatrafficUnicastLocatorList>
      <initialPeersList><locator><udpv4><address>127.0.0.1</address></udpv4></locator></initialPeersList>
    </builtin>
    <propertiesPolicy><properties>
      <property><name>fastdds.type_propagation</name><value>disabled</value></property>
    </properties></propertiesPolicy>
  </rtps></participant>
</profiles>
"""
_held: list[socket.socket] = []


def _bound(port: int) -> socket.socket:
    holder = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        holder.bind(("127.0.0.1", port))
    except OSError:
        holder.close()
        raise
    return holder


def free_port() -> int:
    with _bound(0) as holder:
        return holder.getsockname()[1]


def _claim_domain() -> int:
    """One that nothing on this computer uses. A spare port of it is held until exit, so no other launch takes it."""
    for domain in random.sample(_DOMAINS, len(_DOMAINS)):
        if str(domain) == os.environ.get("ROS_DOMAIN_ID", "").strip():
            continue
        base = 7400 + 250 * domain  # the RTPS standard's port mapping
        try:
            for port in (base, *range(base + 10, base + 10 + 2 * _PARTICIPANTS, 2)):
                _bound(port).close()
            _held.append(_bound(base + 5))
        except OSError:
            continue
        return domain
    raise InputError(f"every ROS domain from {_DOMAINS[0]} to {_DOMAINS[-1]} is in use on this computer")


def isolate(folder: Path) -> dict[str, str]:
    """The environment for every process of a simulation. It is also written to folder/attach.sh."""
    profile, domain = folder / "loopback.xml", _claim_domain()
    profile.write_text(_PROFILE.format(domain=domain))
    environment = {
        "ROS_DOMAIN_ID": str(domain),
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(profile),
        "FASTDDS_DEFAULT_PROFILES_FILE": str(profile),
        "SKIP_DEFAULT_XML_FILE": "1",
        # Each of these could add to the profile, or replace it.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        **dict.fromkeys(("ROS_LOCALHOST_ONLY", "ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_SUPER_CLIENT"), ""),
        **dict.fromkeys(
            ("FASTDDS_ENVIRONMENT_FILE", "ROS2_EASY_MODE", "RMW_FASTRTPS_USE_QOS_FROM_XML", "GZ_RELAY"), ""
        ),
        "GZ_IP": "127.0.0.1",
        "GZ_PARTITION": f"uav_rl_{domain}",
    }
    lines = (
        f"export {key}={shlex.quote(value)}\n" if value else f"unset {key}\n" for key, value in environment.items()
    )
    (folder / "attach.sh").write_text("".join(lines))
    return environment


def applied(changes: dict[str, str]) -> dict[str, str]:
    """This process's environment with these changes; an empty value removes its variable."""
    return {key: value for key, value in {**os.environ, **changes}.items() if value or key not in changes}
