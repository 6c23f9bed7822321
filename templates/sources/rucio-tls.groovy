// Takes a batch of messages from an AMQP queue over TLS. It uses the client library in NiFi's AMQP bundle,
// with the check of the broker's host name that ConsumeAMQP leaves off before NiFi 2.11.
import java.security.KeyStore
import java.util.concurrent.LinkedBlockingQueue
import java.util.concurrent.TimeUnit
import javax.net.ssl.KeyManagerFactory
import javax.net.ssl.SSLContext
import javax.net.ssl.TrustManagerFactory
import org.apache.nifi.nar.NarClassLoadersHolder
import org.apache.nifi.processor.io.OutputStreamCallback

class Broker {
    static final int BATCH = 500
    static final long LONGEST_IDLE_MILLIS = 60_000
    static final List<String> PROPERTIES = [
        'appId', 'clusterId', 'contentEncoding', 'contentType', 'correlationId', 'deliveryMode', 'expiration',
        'messageId', 'priority', 'replyTo', 'userId',
    ]

    final Map<String, String> settings
    final ClassLoader library
    final Object connection
    volatile long lastUsed = System.currentTimeMillis()

    Broker(Map<String, String> settings) {
        this.settings = settings
        library = NarClassLoadersHolder.instance.bundles.find { it.bundleDetails.coordinate.id == 'nifi-amqp-nar' }.classLoader
        def factory = library.loadClass('com.rabbitmq.client.ConnectionFactory').getConstructor().newInstance()
        factory.host = settings.host
        factory.port = settings.port as int
        factory.virtualHost = settings.virtual_host
        factory.username = settings.user
        factory.password = settings.password
        factory.automaticRecoveryEnabled = false
        factory.connectionTimeout = 10_000
        factory.channelRpcTimeout = 20_000
        factory.useSslProtocol(tls())
        factory.enableHostnameVerification()
        connection = factory.newConnection()
        closeWhenIdle()
    }

    SSLContext tls() {
        def keys = KeyManagerFactory.getInstance(KeyManagerFactory.defaultAlgorithm)
        keys.init(store('keystore'), (settings.key_password ?: settings.keystore_password)?.toCharArray())
        def trust = TrustManagerFactory.getInstance(TrustManagerFactory.defaultAlgorithm)
        trust.init((KeyStore) store('truststore'))
        def context = SSLContext.getInstance(settings.protocol ?: 'TLS')
        context.init(keys.keyManagers, trust.trustManagers, null)
        context
    }

    KeyStore store(String name) {
        if (!settings[name]) {
            return null
        }
        def store = KeyStore.getInstance(settings[name + '_type'])
        new File(settings[name]).withInputStream { store.load(it, settings[name + '_password'].toCharArray()) }
        store
    }

    // ExecuteScript gives a script no chance to clean up on stop.
    void closeWhenIdle() {
        Thread.startDaemon('DCNiOS AMQP') {
            while (connection.isOpen() && System.currentTimeMillis() - lastUsed < LONGEST_IDLE_MILLIS) {
                Thread.sleep(1000)
            }
            connection.abort(1000)
        }
    }

    // Closing the channel returns whatever has not been acknowledged, so a stopped source holds no messages.
    void take(session, success) {
        lastUsed = System.currentTimeMillis()
        def channel = connection.createChannel()
        try {
            def batch = receive(channel)
            batch.each { session.transfer(stored(session, it), success) }
            if (batch) {
                session.commit()
                channel.basicAck(batch.last().envelope.deliveryTag, true)
            }
        } finally {
            channel.abort()
        }
    }

    List receive(channel) {
        def arrived = new LinkedBlockingQueue()
        def onDelivery = { tag, delivery -> arrived.add(delivery) }.asType(library.loadClass('com.rabbitmq.client.DeliverCallback'))
        def onCancel = { tag -> }.asType(library.loadClass('com.rabbitmq.client.CancelCallback'))
        channel.basicQos(BATCH)
        def consumer = channel.basicConsume(settings.queue, false, onDelivery, onCancel)
        def batch = []
        def delivery = arrived.poll(1, TimeUnit.SECONDS)
        long end = System.currentTimeMillis() + 200
        while (delivery != null) {
            batch.add(delivery)
            delivery = batch.size() < BATCH ? arrived.poll(end - System.currentTimeMillis(), TimeUnit.MILLISECONDS) : null
        }
        channel.basicCancel(consumer)
        batch
    }

    def stored(session, delivery) {
        def values = PROPERTIES.collectEntries { [it, delivery.getProperties()."$it"] }
        values += [routingKey: delivery.envelope.routingKey, exchange: delivery.envelope.exchange]
        def attributes = values.findAll { it.value != null }.collectEntries { ['amqp$' + it.key, it.value.toString()] }
        def message = session.write(session.create(), { it.write(delivery.body) } as OutputStreamCallback)
        message = session.putAllAttributes(message, attributes)
        session.provenanceReporter.receive(message, "amqps://${settings.host}:${settings.port}".toString())
        message
    }
}

def open = binding.hasVariable('broker') && broker?.connection?.isOpen() ? broker : null
try {
    open = open ?: new Broker(context.allProperties)
    open.take(session, REL_SUCCESS)
} catch (Exception fault) {
    log.error('Cannot read from the AMQP broker: ' + (fault.message ? fault : fault.cause ?: fault))
    session.rollback()
    context.yield()
}
broker = open
