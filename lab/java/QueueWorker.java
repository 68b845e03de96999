import java.time.Duration;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;

import org.apache.kafka.clients.consumer.AcknowledgeType;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.serialization.StringDeserializer;

/**
 * A share consumer that accepts every record but those whose value is "slow", which it keeps
 * working on until it is stopped. Its arguments are the topic, and then settings as key=value.
 */
public class QueueWorker {
    static volatile boolean stopping;

    public static void main(String[] arguments) throws InterruptedException {
        var settings = new Properties();
        settings.put("share.acknowledgement.mode", "explicit");
        for (int index = 1; index < arguments.length; index++) {
            var setting = arguments[index].split("=", 2);
            settings.put(setting[0], setting[1]);
        }

        var closed = new CountDownLatch(1);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            stopping = true;
            try {
                closed.await();
            } catch (InterruptedException interrupted) {
                Thread.currentThread().interrupt();
            }
        }));
        try (var consumer = new KafkaShareConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(arguments[0]));
            while (!stopping) {
                for (var record : consumer.poll(Duration.ofMillis(100))) {
                    var isSlow = "slow".equals(record.value());
                    consumer.acknowledge(record, isSlow ? AcknowledgeType.RENEW : AcknowledgeType.ACCEPT);
                }
                consumer.commitSync();
                // A renewed record comes back from the next poll at once, so the loop would spin.
                Thread.sleep(100);
            }
        } finally {
            System.out.println("The client has closed.");
            closed.countDown();
        }
    }
}
