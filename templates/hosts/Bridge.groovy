// Hands batches of messages to the DCNiOS sidecar: one Python process per task, kept while batches keep coming.
// The sidecar reads a whole batch before it answers, so the pipes cannot deadlock. It ends itself when it
// stalls or is left idle, because ExecuteScript gives a script no chance to clean up on stop.
import groovy.transform.CompileStatic
import java.util.concurrent.TimeUnit
import org.apache.nifi.components.state.Scope
import org.apache.nifi.flowfile.FlowFile
import org.apache.nifi.processor.ProcessContext
import org.apache.nifi.processor.ProcessSession
import org.apache.nifi.processor.Relationship
import org.apache.nifi.processor.io.OutputStreamCallback

@CompileStatic
class Sidecar {
    static final byte[] MAGIC = 'NiFiFF3'.getBytes('UTF-8')
    static final Map<String, String> CLOSE = Collections.singletonMap('dcnios.output', 'close')
    static final char NUL = (char) 0
    static final List<String> FAULTS = ['retry', 'park', 'notice', 'rest']
    static final long LONGEST_IDLE_NANOS = 20_000_000_000L
    static final int LONGEST_STATE_VALUE = 60_000  // Some of NiFi's state providers refuse 64 KB.
    static final int KEPT_FROM_MESSAGES = 3
    static final int BATCH = 500
    static final long QUICK_NANOS_PER_MESSAGE = 500_000L

    final boolean keepsPosition
    final List<String> tableParts
    final Process process
    final DataOutputStream input
    final DataInputStream output
    final byte[] buffer = new byte[1 << 18]
    // A large result comes in pieces while its job still runs. They are written over its message.
    OutputStream pieces
    boolean mayLackTable
    long lastUsed = System.nanoTime()
    // A batch costs some milliseconds of its own, so a long queue of quick messages is taken in larger ones.
    int nextBatch = BATCH

    Sidecar(ProcessContext context) {
        Map<String, String> settings = context.getAllProperties()
        keepsPosition = settings.get('DCNIOS_POSITION') != null
        tableParts = new TreeSet<String>(settings.keySet()).findAll { String name -> name.startsWith('DCNIOSTABLE_') }.toList()
        storeTables(settings, tableParts)
        ProcessBuilder builder = new ProcessBuilder(settings.get('DCNIOS_COMMAND').split('\n'))
        for (Map.Entry<String, String> setting : settings.entrySet()) {
            if (setting.key.startsWith('DCNIOS_') && setting.value != null) {
                builder.environment().put(setting.key, setting.value)
            }
        }
        process = builder.start()
        input = new DataOutputStream(new BufferedOutputStream(process.getOutputStream(), 1 << 16))
        output = new DataInputStream(new BufferedInputStream(process.getInputStream(), 1 << 16))
    }

    // Nine parts fit in an environment. If storing fails, the sidecar has its messages retried.
    static void storeTables(Map<String, String> settings, List<String> parts) {
        for (List<String> some : parts.collate(9)) {
            ProcessBuilder builder = new ProcessBuilder(settings.get('DCNIOS_COMMAND').split('\n'))
            builder.environment().put('DCNIOS_LOADER', settings.get('STORE_PROGRAM'))
            builder.environment().putAll(settings.subMap(some))
            Process storing = builder.start()
            storing.waitFor(60, TimeUnit.SECONDS)
            storing.destroyForcibly()
        }
    }

    // Until it has answered an empty batch, the sidecar cannot be trusted to end itself.
    void awaitStart() {
        writeHeader(CLOSE, 0L)
        input.flush()
        while (output.available() == 0 && !process.waitFor(5, TimeUnit.MILLISECONDS)) {
            if (!isReady()) {
                throw new IOException('it did not start in time')
            }
        }
        readAttributes()
        output.readLong()
    }

    boolean isReady() {
        process.isAlive() && !mayLackTable && System.nanoTime() - lastUsed < LONGEST_IDLE_NANOS
    }

    // Returns the last line that the sidecar wrote to stderr.
    String end() {
        try {
            endPieces()
        } catch (Exception ignored) {
            // The session is about to be rolled back.
        }
        InputStream errors = process.getErrorStream()
        String said = new String(buffer, 0, Math.max(0, errors.read(buffer, 0, Math.min(errors.available(), buffer.length))), 'UTF-8')
        process.destroyForcibly()
        said.trim().split('\n').last()
    }

    // Throws unless the closing frame arrives, so that the session is rolled back.
    void exchange(ProcessSession session, List<FlowFile> batch, Relationship success, Relationship failure) {
        long began = System.nanoTime()
        for (FlowFile message : batch) {
            if (keepsPosition) {
                byte[] position = new TreeMap<String, String>(session.getState(Scope.CLUSTER).toMap()).values().join('').getBytes('UTF-8')
                writeHeader(message.getAttributes(), position.length)
                input.write(position)
                continue
            }
            writeHeader(message.getAttributes(), message.getSize())
            InputStream content = session.read(message)
            try {
                copy(content, input, message.getSize())
            } finally {
                content.close()
            }
        }
        writeHeader(CLOSE, 0L)
        input.flush()

        List<FlowFile> results = []
        List<Map<String, String>> changes = []
        BitSet reused = new BitSet()
        while (true) {
            Map<String, String> attributes = readAttributes()
            long size = output.readLong()
            if (attributes.get('dcnios.output') == 'piece') {
                if (attributes.get('dcnios.piece') == '0') {
                    endPieces()
                    pieces = session.write(batch.get(Integer.parseInt(attributes.get('dcnios.parent'))))
                }
                copy(output, pieces, size)
                continue
            }
            // If any other frame follows them, their job has failed, and the message is written again or removed.
            boolean isStreamed = attributes.remove('dcnios.streamed') != null
            if (isStreamed) {
                copy(output, pieces, size)
            }
            endPieces()
            if (attributes.get('dcnios.output') == 'close') {
                break
            }
            if (attributes.get('dcnios.output') == 'position') {
                keep(session, new String(readBytes((int) size), 'UTF-8'))
                continue
            }
            if (attributes.get('dcnios.output') == 'rest') {
                // It gets only the attributes that the whole batch shares, since its messages inherit them.
                results.add(session.write(session.create(batch), new Receiver(this, size)))
                changes.add(attributes)
                continue
            }
            // A message becomes its own first result, which halves NiFi's bookkeeping.
            int parent = Integer.parseInt(attributes.remove('dcnios.parent'))
            FlowFile result = reused.get(parent) ? session.create(batch.get(parent)) : batch.get(parent)
            reused.set(parent)
            mayLackTable |= !tableParts.isEmpty() && attributes.get('dcnios.output') == 'retry'
            results.add(isStreamed ? result : session.write(result, new Receiver(this, size)))
            changes.add(attributes)
        }
        // Only now, or a message's later results would inherit the attributes of its first.
        for (int index = 0; index < results.size(); index++) {
            FlowFile result = session.putAllAttributes(results.get(index), changes.get(index))
            session.transfer(result, FAULTS.contains(result.getAttribute('dcnios.output')) ? failure : success)
        }
        for (int index = reused.nextClearBit(0); index < batch.size(); index = reused.nextClearBit(index + 1)) {
            session.remove(batch.get(index))
        }
        lastUsed = System.nanoTime()
        boolean wasQuick = batch.size() >= BATCH && lastUsed - began < batch.size() * QUICK_NANOS_PER_MESSAGE
        nextBatch = wasQuick ? 4 * BATCH : BATCH
    }

    void endPieces() {
        OutputStream open = pieces
        pieces = null
        open?.close()
    }

    // NiFi stores a session's state after its messages, and not at all if the session is rolled back.
    void keep(ProcessSession session, String position) {
        Map<String, String> parts = new HashMap<>()
        for (int start = 0; start < position.length(); start += LONGEST_STATE_VALUE) {
            int end = Math.min(position.length(), start + LONGEST_STATE_VALUE)
            parts.put(String.format('position.%03d', parts.size()), position.substring(start, end))
        }
        session.setState(parts, Scope.CLUSTER)
    }

    void copy(InputStream from, OutputStream to, long size) {
        for (long left = size; left > 0;) {
            int count = from.read(buffer, 0, (int) Math.min(left, (long) buffer.length))
            if (count < 0) {
                throw new EOFException()
            }
            to.write(buffer, 0, count)
            left -= count
        }
    }

    void writeHeader(Map<String, String> attributes, long size) {
        // Python splits one long text much sooner than it reads many short ones.
        StringBuilder joined = new StringBuilder(1024)
        List<String> apart = []
        for (Map.Entry<String, String> attribute : attributes.entrySet()) {
            String value = attribute.value == null ? '' : attribute.value
            if (attributes.is(CLOSE) || attribute.key.indexOf(0) >= 0 || value.indexOf(0) >= 0) {
                apart.add(attribute.key)
                apart.add(value)
            } else {
                joined.append(attribute.key).append(NUL).append(value).append(NUL)
            }
        }
        apart.add('dcnios.joined')
        apart.add(joined.toString())
        input.write(MAGIC)
        writeLength(apart.size() >> 1)
        for (String text : apart) {
            writeText(text)
        }
        input.writeLong(size)
    }

    void writeText(String text) {
        byte[] bytes = text.getBytes('UTF-8')
        writeLength(bytes.length)
        input.write(bytes)
    }

    void writeLength(int length) {
        input.writeShort(Math.min(length, 0xFFFF))
        if (length >= 0xFFFF) {
            input.writeInt(length)
        }
    }

    Map<String, String> readAttributes() {
        if (!Arrays.equals(readBytes(MAGIC.length), MAGIC)) {
            throw new IOException('not a frame')
        }
        Map<String, String> attributes = new HashMap<>()
        for (int left = readLength(); left > 0; left--) {
            attributes.put(new String(readBytes(readLength()), 'UTF-8'), new String(readBytes(readLength()), 'UTF-8'))
        }
        attributes
    }

    int readLength() {
        int length = output.readUnsignedShort()
        length == 0xFFFF ? output.readInt() : length
    }

    byte[] readBytes(int length) {
        byte[] bytes = new byte[length]
        output.readFully(bytes)
        bytes
    }
}

@CompileStatic
class Receiver implements OutputStreamCallback {
    final Sidecar sidecar
    final long size

    Receiver(Sidecar sidecar, long size) {
        this.sidecar = sidecar
        this.size = size
    }

    void process(OutputStream content) {
        sidecar.copy(sidecar.output, content, size)
    }
}

def running = binding.hasVariable('sidecar') ? sidecar : null
// Each poll must see the position that the one before it left.
boolean singly = binding.hasVariable('DCNIOS_POSITION') || binding.hasVariable('DCNIOS_SINGLY')
def batch = session.get(singly ? 1 : running?.nextBatch ?: Sidecar.BATCH)
if (batch.isEmpty()) {
    return
}
long began = System.nanoTime()
try {
    if (!running?.isReady()) {
        running?.end()
        running = null
        running = new Sidecar(context)
        running.awaitStart()
    }
    running.exchange(session, batch, REL_SUCCESS, REL_FAILURE)
    // After a lone message, the next is probably far off, and a waiting process would only hold memory.
    boolean wasQuiet = !binding.hasVariable('lastBatch') || began - lastBatch > Sidecar.LONGEST_IDLE_NANOS
    messagesInRow = batch.size() + (wasQuiet ? 0L : messagesInRow)
    if (messagesInRow < Sidecar.KEPT_FROM_MESSAGES) {
        running.end()
        running = null
    }
    lastBatch = System.nanoTime()
} catch (Exception fault) {
    log.error('The sidecar failed, and its messages are kept for a new one: ' + (running?.end() ?: fault.toString()))
    running = null
    session.rollback()
    context.yield()
}
sidecar = running
