# Weir in one process, on a private Postgres with its data in ~/.local/share/weir
weir serve
# On your Postgres, with WEIR_ADMIN_TOKEN set, posting the jobs of com.acme.* to your service
weir serve --database-url postgres://weir@db/weir --handler 'com.acme.*=http://127.0.0.1:9000/jobs'

# A cluster on this machine, with its data in ~/.local/share/weir
weir up
# Five workers that post the jobs of com.acme.* to your service
weir up --workers 5 --handler 'com.acme.*=http://127.0.0.1:9000/jobs'

# With WEIR_DATABASE_URL, WEIR_AMQP_URL and WEIR_ADMIN_TOKEN set
weir dispatcher --listen 0.0.0.0:8080
# With its settings in a file, and its log as JSON
weir dispatcher --config /etc/weir.toml --log-format json

# With WEIR_DATABASE_URL and WEIR_AMQP_URL set
weir worker --name billing-1 --handler 'com.acme.*=http://127.0.0.1:9000/jobs'
# Run a program for each job, four at a time, and let Prometheus scrape the node
weir worker --handler render=exec:./render.py --slots 4 --metrics-listen 0.0.0.0:9464

weir check order.bpmn
weir check --json models/*.bpmn

weir deploy order.bpmn
# Processes that call each other, as one deployment
weir deploy order.bpmn shipping.bpmn

weir definitions --key order
weir export order --version 2 > order.bpmn

weir start order amount=120 customer=Acme --wait 10s
# Safe to repeat
weir start order --variables order.json --business-key order-17 --idempotency-key order-17

weir instances --key order --state active
weir instances --search 'Acme urgent' --after 2026-01-01 --json

weir show 42
# Once it ends, has an incident or waits for somebody
weir show 42 --wait 1m

weir history 42
weir visits --person reviewer --tasks --after 2026-01-01
weir set 42 amount=99.50 'tags=["rush","gift"]'

weir next 42 approved=true --comment 'Within budget'
# When several tasks are open
weir next 42 --element legal-review

weir rollback 42 --comment 'The invoice is missing'
# See what going back two tasks would cancel
weir rollback 42 --steps 2 --dry-run

weir withdraw 42 --user reviewer
weir jump 42 approve --dry-run
weir jump 42 ship approved=true --comment 'Approved by phone'
weir targets 42
weir suspend 42 --comment 'Waiting for the audit'
weir resume 42
weir finish 42 --reason 'The customer withdrew'

weir tasks --candidate-group managers
# Somebody's inbox
weir tasks --person reviewer --groups sales,finance

weir complete 42-7 approved=true --wait 10s
weir claim 42-7 --user reviewer
weir unclaim 42-7
weir assign 42-7 reviewer
weir delegate 42-7 deputy --comment 'Please check the figures'
weir resolve 42-7 figuresChecked=true
weir comment 42-7 'The quote is attached'
weir comments 42
weir add-signer 42 auditor
weir remove-signer 42 auditor

weir message paid --business-key order-17 amount=120
# Held for up to a day if nothing waits for it yet
weir message shipped --correlate orderId=17 --ttl 24h

weir signal prices-changed rate=1.08
weir jobs --type com.acme.Bill
weir answer 42-7 --attempt 1 paid=true
weir incidents --key order
weir retry 42-9 --wait 10s

weir token create --user shop --role producer --ttl 90d
weir token create --user clerk --role task-user --group sales --tenant acme
weir token list --tenant acme
weir token revoke 3

weir events on
weir nodes

# Before maintenance
weir drain worker-2
# Afterwards
weir drain worker-2 --undo

# Show the settings
weir balancing
# Change them
weir balancing adaptive --low-load 0.3 --heavy-load 0.7

weir health
# A worker, at its --metrics-listen
weir health --url http://127.0.0.1:9464

weir bench throughput --mode batch --instances 100000
weir bench queries --instances 100000
weir bench balancing --case c --strategies adaptive,round-robin
weir demo

weir completions bash > ~/.local/share/bash-completion/completions/weir
weir completions zsh > ~/.zfunc/_weir
weir completions fish > ~/.config/fish/completions/weir.fish
