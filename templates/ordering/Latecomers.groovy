// Fails a message if a newer one has passed that the same source took on another node.
// The state has the newest time that has passed, for each source and node.
import org.apache.nifi.components.state.Scope

def batch = session.get(500)
if (!batch) {
    return
}
Map<String, String> stored = context.stateManager.getState(Scope.CLUSTER).toMap()
Map<String, String> newest = new HashMap<>(stored)
for (message in batch) {
    // `audit`, `messages` and `replay` find a step's input by the events of its first processor.
    session.provenanceReporter.route(message, REL_SUCCESS)
    String node = message.getAttribute('dcnios.origin.node')
    String source = message.getAttribute('dcnios.origin.source')
    // `replay` checks the order by itself.
    if (!node || !source || message.getAttribute('flowfile.replay')) {
        session.transfer(message, REL_SUCCESS)
        continue
    }
    // Merge drops times that differ. The lineage then begins with the poll that brought its oldest part.
    String time = message.getAttribute('dcnios.origin.time')
    long taken = time?.isLong() ? time.toLong() : message.lineageStartDate
    String own = source + '\n' + node
    if (newest.any { key, passed -> key != own && key.startsWith(source + '\n') && passed.toLong() > taken }) {
        // `failures retry` looks for messages that have passed since this time.
        String since = message.getAttribute('uuid') + ' ' + taken
        session.transfer(session.putAttribute(message, context.getProperty('FIRST_FAILURE').value, since), REL_FAILURE)
    } else {
        newest.put(own, Math.max(taken, newest.getOrDefault(own, '0').toLong()).toString())
        session.transfer(message, REL_SUCCESS)
    }
}
// This comes before the commit, so that no message passes without being remembered.
if (newest != stored) {
    context.stateManager.setState(newest, Scope.CLUSTER)
}
