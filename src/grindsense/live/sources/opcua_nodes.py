"""Which of an OPC UA server's variables are a source's channels."""

import re
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from asyncua import Client, Node, ua

from grindsense.core.errors import GrindsenseError, listing, no_such
from grindsense.core.names import find
from grindsense.readers.naming import split_unit

MOST_BROWSED = 5000
_NODE_ID = re.compile(r"(?:ns=\d+;|nsu=([^;]+);)?([isgb]=.+)")


@dataclass(frozen=True)
class Variable:
    name: str
    unit: str
    node: Node


@dataclass(frozen=True)
class Wanted:
    """`words` are the values of --node. A model `needs` some channels and `takes` others; `record` takes all."""

    words: Sequence[str]
    needs: Sequence[str] = ()
    takes: Sequence[str] = ()

    def __post_init__(self) -> None:
        if wrong := [word for word in self.words if not _NODE_ID.fullmatch(_split(word)[1])]:
            raise GrindsenseError(f'--node takes CHANNEL=NODE or NODE, such as "amps=ns=2;s=Load", not "{wrong[0]}".')
        if not (self.words or self.needs):
            raise GrindsenseError('name the variables to record, or their folder, such as --node "ns=2;s=Spindle".')


async def variables_of(client: Client, wanted: Wanted, owner: str) -> list[Variable]:
    """Those that are named, and those that are found by their browse names under the other nodes, or anywhere."""
    named, roots = {}, []
    for label, node_id in map(_split, wanted.words):
        node, is_variable = await _node(client, node_id, owner)
        if label and not is_variable:
            raise GrindsenseError(f'{owner}: {node_id} is no variable. Leave "{label}=" out to take those in it.')
        if is_variable:
            named[label or (await node.read_browse_name()).Name] = node
        else:
            roots.append(node)
    names = [split_unit(label)[0] for label in named]
    missing = [name for name in wanted.needs if not find(name, names)]
    found = await _browsed(client, roots or ([client.nodes.objects] if missing else []), owner)
    for label, nodes in found.items():
        name = split_unit(label)[0]
        if find(name, names) or (wanted.needs and not find(name, [*wanted.needs, *wanted.takes])):
            continue
        if nodes[1:]:
            ids = listing((node.nodeid.to_string() for node in nodes), 4)
            raise GrindsenseError(
                f'{owner} has several variables "{name}": {ids}. Name one, or its folder, with --node.'
            )
        named[label] = nodes[0]
    variables = [await _variable(label, node) for label, node in named.items()]
    if missing := [name for name in missing if not find(name, [variable.name for variable in variables])]:
        remedy = f'Say which it is with --node "{missing[0]}=NODE".'
        raise GrindsenseError(f"{no_such(owner, 'variable', missing[0], [*named, *found])} {remedy}")
    if not variables:
        raise GrindsenseError(f"{owner} has no variable under {listing(wanted.words)}. Name another --node.")
    return variables


def _split(word: str) -> tuple[str, str]:
    """The channel, if the word names one, and the node."""
    label, _, node_id = (part.strip() for part in word.partition("="))
    return (label, node_id) if _NODE_ID.fullmatch(node_id) else ("", word.strip())


async def _node(client: Client, node_id: str, owner: str) -> tuple[Node, bool]:
    match = _NODE_ID.fullmatch(node_id)
    assert match
    try:
        # A namespace's number may change when its server restarts, and its URI does not.
        node = client.get_node(f"ns={await client.get_namespace_index(match[1])};{match[2]}" if match[1] else node_id)
        return node, await node.read_node_class() == ua.NodeClass.Variable
    except (ValueError, ua.UaStringParsingError, ua.uaerrors.BadNodeIdUnknown, ua.uaerrors.BadNodeIdInvalid) as error:
        raise GrindsenseError(f"{owner} has no node {node_id}. Copy its NodeId from an OPC UA browser.") from error


async def _browsed(client: Client, roots: Sequence[Node], owner: str) -> dict[str, list[Node]]:
    """The variables under the roots, by their browse names. The standard's own nodes are passed over."""
    found: dict[str, list[Node]] = {}
    todo, seen = deque(roots), set[Any]()
    while todo:
        children = await todo.popleft().get_children_descriptions(nodeclassmask=ua.NodeClass.Unspecified)
        for child in children:
            node = client.get_node(child.NodeId)
            if not node.nodeid.NamespaceIndex or node.nodeid in seen:
                continue
            seen.add(node.nodeid)
            if child.NodeClass == ua.NodeClass.Variable:
                found.setdefault(child.BrowseName.Name, []).append(node)
            elif child.NodeClass == ua.NodeClass.Object:
                todo.append(node)
        if len(seen) > MOST_BROWSED:
            raise GrindsenseError(f"{owner} has over {MOST_BROWSED:,} nodes to search. Name the channels with --node.")
    return found


async def _variable(label: str, node: Node) -> Variable:
    name, unit = split_unit(label)
    if not unit:
        with suppress(ua.uaerrors.BadNoMatch, AttributeError):
            unit = (await (await node.get_child("0:EngineeringUnits")).read_value()).DisplayName.Text or ""
    return Variable(name, unit, node)
