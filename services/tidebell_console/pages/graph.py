"""Lays a workflow out as a column of steps, with jumps as arcs beside it, and marks the path that a work item took."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from tidebell_catalog.workflows import Step, Workflow
from tidebell_contracts import api

WIDTH, HEIGHT, GAP, INSET, LANE, TERMINAL = 252, 48, 26, 12, 14, 26
_BY_URGENCY = ("running", "waiting", "failed", "stopped", "completed", "skipped")


@dataclass
class Node:
    x: int
    y: int
    width: int
    height: int
    name: str
    note: str = ""
    state: str = "unreached"
    visits: int = 0


@dataclass
class Edge:
    path: str
    taken: bool
    kind: str = "plain"
    title: str = ""


@dataclass
class Graph:
    nodes: list[Node] = field(default_factory=list)
    terminals: list[Node] = field(default_factory=list)
    frames: list[Node] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    width: int = 0
    height: int = 0


def draw(workflow: Workflow, item: api.WorkItemDetail | None = None) -> Graph:
    return _Drawing(item).of(workflow)


class _Drawing:
    def __init__(self, item: api.WorkItemDetail | None) -> None:
        self._item, self._graph, self._y = item, Graph(), 2
        self._lanes: list[list[tuple[int, int]]] = []
        self._records: dict[str, list[api.StepRecord]] = {}
        by_branch: dict[str, list[str]] = {}
        for record in item["steps"] if item else []:
            self._records.setdefault(record["step"], []).append(record)
            by_branch.setdefault(record["branch"], []).append(record["step"])
        self._moves = {move for steps in by_branch.values() for move in pairwise(steps)}

    def of(self, workflow: Workflow) -> Graph:
        item, graph = self._item, self._graph
        before = self._terminal("Start", "completed" if item and item["started_at"] else "unreached")
        main = self._block(workflow.main, 0)
        self._join(before, main[0], main[0].visits > 0)
        last, reached = main[-1], main[-1].state in ("completed", "skipped")
        if workflow.final:
            before = self._terminal("Finally", "completed" if workflow.final[0].id in self._records else "unreached")
            self._join(last, before, reached and before.state == "completed")
            final = self._block(workflow.final, 0)
            self._join(before, final[0], final[0].visits > 0)
            last, reached = final[-1], final[-1].state in ("completed", "skipped")
        state = item["state"] if item and item["ended_at"] else "unreached"
        end = self._terminal("End" if state == "unreached" else state.title(), state)
        self._join(last, end, reached and state != "unreached")
        graph.width, graph.height = WIDTH + 4 + LANE * (len(self._lanes) + bool(self._lanes)), self._y - GAP + 2
        graph.edges.sort(key=lambda edge: edge.taken)
        return graph

    def _terminal(self, name: str, state: str) -> Node:
        node = Node(2 + WIDTH // 2 - 46, self._y, 92, TERMINAL, name, state=state)
        self._graph.terminals.append(node)
        self._y += TERMINAL + GAP
        return node

    def _block(self, steps: list[Step], depth: int) -> list[Node]:
        nodes = {step.id: self._step(step, depth) for step in steps}
        for step in steps:
            for target, kind, title in _exits(step):
                taken = (step.id, target) in self._moves
                if target == step.following and kind != "error":
                    self._join(nodes[step.id], nodes[target], taken, kind, title)
                else:
                    failed = any(record["state"] == "failed" for record in self._records.get(step.id, []))
                    self._arc(nodes[step.id], nodes[target], taken and (failed or kind != "error"), kind, title)
        return list(nodes.values())

    def _step(self, step: Step, depth: int) -> Node:
        """Gives the box that arrows meet: the step's own, or the frame around its nested steps."""
        inset, records = INSET * min(depth, 4), self._records.get(step.id, [])
        # The elements of a `for_each` are recorded under the loop's id too, in longer branches.
        own = [record for record in records if record["branch"].count("[") == records[0]["branch"].count("[")]
        states = {record["branch"]: record["state"] for record in own}.values()
        state = next((it for it in _BY_URGENCY if it in states), "unreached")
        notes = ["if" * bool(step.condition), "for each" * bool(step.for_each), step.spec.do or ""]
        node = Node(2 + inset, self._y, WIDTH - 2 * inset, HEIGHT, step.id, " · ".join(filter(None, notes)))
        node.state, node.visits = state, len(own)
        self._graph.nodes.append(node)
        self._y += HEIGHT + GAP
        if not step.spec.steps:
            return node
        inner = self._block(step.block, depth + 1)
        self._join(node, inner[0], inner[0].visits > 0)
        self._y += INSET
        frame = Node(node.x, node.y, node.width, self._y - GAP - node.y, step.id, state=state, visits=node.visits)
        self._graph.frames.append(frame)
        return frame

    def _join(self, source: Node, target: Node, taken: bool, kind: str = "plain", title: str = "") -> None:
        path = f"M{2 + WIDTH // 2} {source.y + source.height}V{target.y - 2}"
        self._graph.edges.append(Edge(path, taken, kind, title))

    def _arc(self, source: Node, target: Node, taken: bool, kind: str, title: str) -> None:
        """In the innermost lane that is free for its whole height."""
        leave, arrive = source.y + HEIGHT - 14, target.y + 14
        top, bottom = sorted((leave, arrive))
        free = (n for n, lane in enumerate(self._lanes) if all(bottom < a or b < top for a, b in lane))
        if (number := next(free, len(self._lanes))) == len(self._lanes):
            self._lanes.append([])
        self._lanes[number].append((top, bottom))
        x, turn = 2 + WIDTH + LANE * (number + 2) - 6, 8 if arrive > leave else -8
        path = f"M{source.x + source.width} {leave}H{x - 8}q8 0 8 {turn}V{arrive - turn}q0 {turn} -8 {turn}"
        self._graph.edges.append(Edge(f"{path}H{target.x + target.width + 2}", taken, kind, title))


def _exits(step: Step) -> Iterator[tuple[str, str, str]]:
    for connector in step.spec.next:
        conditional = connector.condition is not None
        yield connector.to, "conditional" if conditional else "plain", f"if {connector.condition}" * conditional
    passes_on = step.condition or all(connector.condition is not None for connector in step.spec.next)
    if step.following and passes_on and step.following not in (connector.to for connector in step.spec.next):
        yield step.following, "plain", ""
    if step.on_error not in ("fail", "continue"):
        yield step.on_error, "error", "on error"
