"""Builds a flow with nipyapi, a component at a time. A JSON file holds the login and what to build.

It looks types up once, configures a processor as it creates it, and reads nothing back.
"""

import json
import sys

import nipyapi
from nipyapi import canvas, nifi, parameters

PORTS = {"inputPorts": "INPUT_PORT", "outputPorts": "OUTPUT_PORT"}

with open(sys.argv[1], encoding="utf-8") as file:
    job = json.load(file)

config = nipyapi.config.nifi_config
config.host = job["url"] + "/nifi-api"
config.ssl_ca_cert, config.cert_file, config.key_file = job["ca_file"], job["certificate"], job["key"]

types = {each.type: each for each in canvas.list_all_processor_types().processor_types}
secrets = [parameters.prepare_parameter(k, v, sensitive=True) for k, v in job["secrets"].items()]
context = parameters.create_parameter_context(job["flow"]["name"], parameters=secrets)
made = {}


def place(component):
    return component["position"]["x"], component["position"]["y"]


def add_processor(group, wanted):
    settings = nifi.ProcessorConfigDTO(
        properties=wanted["properties"],
        sensitive_dynamic_property_names=[
            key for key, value in wanted["propertyDescriptors"].items() if value["sensitive"]
        ],
        scheduling_strategy=wanted["schedulingStrategy"],
        scheduling_period=wanted["schedulingPeriod"],
        execution_node=wanted["executionNode"],
        concurrently_schedulable_task_count=wanted["concurrentlySchedulableTaskCount"],
        run_duration_millis=wanted["runDurationMillis"],
        penalty_duration=wanted["penaltyDuration"],
        yield_duration=wanted["yieldDuration"],
        bulletin_level=wanted["bulletinLevel"],
        auto_terminated_relationships=wanted["autoTerminatedRelationships"],
        retried_relationships=wanted["retriedRelationships"],
        retry_count=wanted["retryCount"],
        backoff_mechanism=wanted["backoffMechanism"],
        max_backoff_period=wanted["maxBackoffPeriod"],
    )
    # The helper cannot set a colour.
    component = nifi.ProcessorDTO(
        name=wanted["name"],
        type=wanted["type"],
        bundle=types[wanted["type"]].bundle,
        position=nifi.PositionDTO(**wanted["position"]),
        style=wanted.get("style"),
        config=settings,
    )
    entity = nifi.ProcessorEntity(revision=nifi.RevisionDTO(version=0), component=component)
    processor = nifi.ProcessGroupsApi().create_processor(id=group.id, body=entity)
    if wanted["scheduledState"] == "DISABLED":
        canvas.schedule_processor(processor, "DISABLED", refresh=False)
    return processor


def add_connection(group, wanted):
    """The helper cannot set a queue's order or limits. Mending them would take a second request."""

    def end(reference):
        entity = made[reference["id"]]
        return nifi.ConnectableDTO(
            id=entity.id, group_id=entity.component.parent_group_id, type=reference["type"]
        )

    connection = nifi.ConnectionDTO(
        name=wanted["name"],
        source=end(wanted["source"]),
        destination=end(wanted["destination"]),
        selected_relationships=[each for each in wanted["selectedRelationships"] if each] or None,
        back_pressure_object_threshold=wanted["backPressureObjectThreshold"],
        back_pressure_data_size_threshold=wanted["backPressureDataSizeThreshold"],
        flow_file_expiration=wanted["flowFileExpiration"],
        prioritizers=wanted["prioritizers"],
        bends=[nifi.PositionDTO(**bend) for bend in wanted["bends"]],
        label_index=wanted["labelIndex"],
    )
    entity = nifi.ConnectionEntity(
        revision=nifi.RevisionDTO(version=0),
        source_type=connection.source.type,
        destination_type=connection.destination.type,
        component=connection,
    )
    nifi.ProcessGroupsApi().create_connection(id=group.id, body=entity)


def add_label(group, wanted):
    looks = {key: wanted[key] for key in ("label", "width", "height", "style")}
    label = nifi.LabelDTO(position=nifi.PositionDTO(**wanted["position"]), **looks)
    entity = nifi.LabelEntity(revision=nifi.RevisionDTO(version=0), component=label)
    nifi.ProcessGroupsApi().create_label(id=group.id, body=entity)


def add_group(parent, wanted):
    group = canvas.create_process_group(parent, wanted["name"], place(wanted), wanted["comments"])
    if any(d["sensitive"] for each in wanted["processors"] for d in each["propertyDescriptors"].values()):
        group = parameters.assign_context_to_process_group(group, context.id)
    for each in wanted["processors"]:
        made[each["identifier"]] = add_processor(group, each)
    for section, sort in PORTS.items():
        for each in wanted[section]:
            made[each["identifier"]] = canvas.create_port(
                group.id, sort, each["name"], "STOPPED", place(each)
            )
    for each in wanted["funnels"]:
        made[each["identifier"]] = canvas.create_funnel(group.id, place(each))
    for each in wanted["labels"]:
        add_label(group, each)
    for each in wanted["processGroups"]:
        add_group(group, each)
    for each in wanted["connections"]:
        add_connection(group, each)


add_group(canvas.get_process_group("root", "id"), job["flow"])
