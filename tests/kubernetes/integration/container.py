"""A pod's container as a local process, with a kubelet's restarts, logging and termination."""

import re
import subprocess
import threading
import time
from datetime import UTC, datetime

from tests.processes import kill_process_group, start_process


def expand_variables(text, variables):
    """Apply Kubernetes' substitution: $(NAME) becomes the variable's value, and $$ becomes $."""
    return re.sub(
        r"\$\$|\$\((\w+)\)",
        lambda match: variables.get(match[1], match[0]) if match[1] else "$",
        text,
    )


class Container:
    def __init__(self, command, environment, restart_policy, result_file):
        self._command, self._environment = command, environment
        self._restart_policy, self._result_file = restart_policy, result_file
        self._kill_deadline = self._last_termination = self._termination = None
        self.logs = []  # One list of lines per start.
        self._start_process()

    def poll_status(self):
        """Apply the grace period and the restart policy, and return the container's status."""
        if self._kill_deadline and time.monotonic() > self._kill_deadline:
            self.kill_processes()
        if self._termination is None and self.process.poll() is not None:
            self._termination = self._collect_termination_state()
            should_restart = self._restart_policy == "Always" or self._termination["exitCode"]
            if should_restart and not self._kill_deadline:
                self._last_termination, self._termination = self._termination, None
                self._start_process()
        return {
            "state": {"terminated": self._termination} if self._termination else {"running": {}},
            "lastState": {"terminated": self._last_termination} if self._last_termination else {},
            "restartCount": len(self.logs) - 1,
            "ready": not self._termination,
        }

    def request_termination(self, grace_period_seconds):
        if self._kill_deadline is None:
            self._kill_deadline = time.monotonic() + grace_period_seconds
            self.process.terminate()

    def kill_processes(self):
        if self._termination is None:
            kill_process_group(self.process)

    def _start_process(self):
        self._result_file.write_text("")
        self.process = start_process(
            self._command,
            env=self._environment,
            cwd=self._result_file.parent,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.logs.append([])
        self._log_thread = threading.Thread(
            target=_collect_log_lines, args=(self.process.stdout, self.logs[-1])
        )
        self._log_thread.start()

    def _collect_termination_state(self):
        self.kill_processes()  # In a container, all processes end when PID 1 exits.
        self._log_thread.join()
        code = self.process.returncode
        return {
            "exitCode": code if code >= 0 else 128 - code,
            "reason": "Error" if code else "Completed",
            "message": self._result_file.read_text(),
        }


def _collect_log_lines(stream, lines):
    with stream:
        for line in stream:
            timestamp = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000Z")
            lines.append(f"{timestamp} {line}")
